package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// A config is a tokenizer_config.json, with what the other small files of a folder add to it.
type config struct {
	Class          string               `json:"tokenizer_class"`
	Added          map[int32]addedToken `json:"added_tokens_decoder"`
	MaxLength      *float64             `json:"model_max_length"`
	OldMaxLength   float64              `json:"max_len"`
	PaddingSide    string               `json:"padding_side"`
	TruncationSide string               `json:"truncation_side"`
	SpecialAsText  bool                 `json:"split_special_tokens"`
	CleanUp        bool                 `json:"clean_up_tokenization_spaces"`
	CleanUpBPE     bool                 `json:"clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"`
	ChatTemplate   chatTemplates        `json:"chat_template"`
	Inputs         []string             `json:"model_input_names"`
	AddBOS         bool                 `json:"add_bos_token"`
	AddEOS         bool                 `json:"add_eos_token"`

	// Only some classes read these.
	PrefixSpace  *bool  `json:"add_prefix_space"`
	TrimOffsets  *bool  `json:"trim_offsets"`
	Lowercase    *bool  `json:"do_lower_case"`
	StripAccents *bool  `json:"strip_accents"`
	Chinese      *bool  `json:"tokenize_chinese_chars"`
	Legacy       bool   `json:"legacy"`
	ExtraIDs     *int   `json:"extra_ids"`
	Language     string `json:"language"`
	Task         string `json:"task"`
	Timestamps   bool   `json:"predict_timestamps"`

	roles     map[Role]addedToken // one without content switches the role off
	roleOrder []Role
	extra     []addedToken // special tokens without a role
}

// givesTypes reports whether transformers passes the tokens' types to the model.
func (c *config) givesTypes() bool {
	return slices.Contains(c.Inputs, "token_type_ids") || c.Inputs == nil && c.Class == "BertTokenizer"
}

// chatTemplates is one template in JSON, or a list of them with names.
type chatTemplates map[string]string

func (c *chatTemplates) UnmarshalJSON(data []byte) error {
	var only *string
	var list []struct{ Name, Template string }
	*c = chatTemplates{}
	switch {
	case json.Unmarshal(data, &only) == nil:
		if only != nil {
			(*c)["default"] = *only
		}
	case json.Unmarshal(data, &list) == nil:
		for _, item := range list {
			(*c)[item.Name] = item.Template
		}
	case json.Unmarshal(data, (*map[string]string)(c)) != nil:
		return errors.New("chat_template is neither a template nor a list of named ones")
	}
	return nil
}

func readConfig(folder fs.FS) (*config, error) {
	c := &config{roles: map[Role]addedToken{}, roleOrder: []Role{BOS, EOS, UNK, SEP, PAD, CLS, MASK}}
	var keys map[string]json.RawMessage
	if _, err := readJSON(folder, "tokenizer_config.json", c, &keys); err != nil {
		return nil, err
	}
	if err := c.readSpecialTokens(keys); err != nil {
		return nil, fmt.Errorf("tokenizer_config.json: %w", err)
	}
	var model struct {
		Type  string `json:"model_type"`
		Class string `json:"tokenizer_class"`
	}
	if _, err := readJSON(folder, "config.json", &model); err != nil {
		return nil, err
	}
	stated := cmp.Or(c.Class, model.Class)
	c.Class = chooseClass(stated, model.Type)
	if c.Inputs == nil && strings.HasPrefix(stated, "DistilBert") { // its one difference from BERT's
		c.Inputs = []string{"input_ids", "attention_mask"}
	}
	return c, c.readChatTemplates(folder)
}

func (c *config) readSpecialTokens(keys map[string]json.RawMessage) error {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var err error
		switch value := keys[key]; {
		case key == "additional_special_tokens" || key == "extra_special_tokens":
			err = c.readExtraTokens(value)
		case strings.HasSuffix(key, "_token") && strings.ContainsRune(`"{n`, rune(value[0])):
			err = c.readRole(Role(key), value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// readExtraTokens reads a list of tokens, or an object that gives each a role.
func (c *config) readExtraTokens(data json.RawMessage) error {
	var named map[Role]json.RawMessage
	var list []json.RawMessage
	if json.Unmarshal(data, &named) != nil {
		if err := json.Unmarshal(data, &list); err != nil {
			return err
		}
		c.extra = make([]addedToken, len(list))
	}
	for _, role := range slices.Sorted(maps.Keys(named)) {
		if err := c.readRole(role, named[role]); err != nil {
			return err
		}
	}
	for i, item := range list {
		var err error
		if c.extra[i], err = parseToken(item); err != nil {
			return err
		}
	}
	return nil
}

func (c *config) readRole(role Role, data json.RawMessage) error {
	token, err := parseToken(data)
	c.setRole(role, token)
	return err
}

func (c *config) setRole(role Role, token addedToken) {
	if !slices.Contains(c.roleOrder, role) {
		c.roleOrder = append(c.roleOrder, role)
	}
	c.roles[role] = token
}

func (c *config) setDefaultRole(role Role, content string) {
	if _, stated := c.roles[role]; !stated && content != "" {
		c.setRole(role, bareToken(content))
	}
}

func (c *config) hasRole(content string) bool {
	return slices.ContainsFunc(c.roleOrder, func(role Role) bool { return c.roles[role].Content == content })
}

// readOlderFiles finds the added tokens of a folder whose tokenizer_config.json does not list them.
func (c *config) readOlderFiles(folder fs.FS, d *description) error {
	var keys map[string]json.RawMessage
	if _, err := readJSON(folder, "special_tokens_map.json", &keys); err != nil {
		return err
	}
	if c.extra != nil {
		delete(keys, "additional_special_tokens")
	}
	if err := c.readSpecialTokens(keys); err != nil {
		return fmt.Errorf("special_tokens_map.json: %w", err)
	}
	var ids map[string]int32
	if _, err := readJSON(folder, "added_tokens.json", &ids); err != nil {
		return err
	}
	c.Added = map[int32]addedToken{}
	for content, id := range ids {
		isExtra := keys["additional_special_tokens"] == nil &&
			slices.ContainsFunc(c.extra, func(a addedToken) bool { return a.Content == content })
		c.Added[id] = addedToken{Content: content, Special: isExtra || c.hasRole(content)}
	}
	for _, token := range d.AddedTokens {
		c.Added[token.ID] = token
	}
	return nil
}

// readChatTemplates lets the templates in files of their own replace those in tokenizer_config.json.
func (c *config) readChatTemplates(folder fs.FS) error {
	const usual = "chat_template.jinja"
	others, err := fs.Glob(folder, "additional_chat_templates/*.jinja")
	if err != nil {
		return err
	}
	templates := chatTemplates{}
	for _, file := range append(others, usual) {
		data, err := readText(folder, file)
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(path.Base(file), ".jinja")
		if file == usual {
			name = "default"
		}
		if data != nil {
			templates[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		}
	}
	if len(templates) > 0 {
		c.ChatTemplate = templates
	}
	return nil
}
