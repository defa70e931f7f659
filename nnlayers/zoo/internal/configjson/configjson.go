// Package configjson writes a config.json as transformers reads it.
package configjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// Merged returns one JSON object with the entries of all, where the later ones win.
func Merged(objects ...any) ([]byte, error) {
	all := map[string]json.RawMessage{}
	for _, object := range objects {
		data, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		var entries map[string]json.RawMessage
		if err := json.Unmarshal(withPoints(data, reflect.ValueOf(object)), &entries); err != nil {
			return nil, err
		}
		maps.Copy(all, entries)
	}
	return json.MarshalIndent(all, "", "  ")
}

// withPoints returns text, the JSON of value, with 1.0 in place of 1 for each float. transformers
// refuses a whole number where it wants a float. A field tagged arch:"int" is left as it is.
func withPoints(text json.RawMessage, value reflect.Value) json.RawMessage {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		return withPoints(text, value.Elem())
	case reflect.Float32, reflect.Float64:
		if isWhole := len(bytes.Trim(text, "-0123456789")) == 0; isWhole {
			return json.RawMessage(string(text) + ".0")
		}
	case reflect.Slice, reflect.Array:
		var items []json.RawMessage
		if json.Unmarshal(text, &items) == nil && len(items) == value.Len() {
			for i := range items {
				items[i] = withPoints(items[i], value.Index(i))
			}
			text, _ = json.Marshal(items) // each is valid JSON
		}
	case reflect.Map, reflect.Struct:
		var entries map[string]json.RawMessage
		if json.Unmarshal(text, &entries) == nil {
			for name, member := range members(value) {
				if entry, ok := entries[name]; ok {
					entries[name] = withPoints(entry, member)
				}
			}
			text, _ = json.Marshal(entries) // each is valid JSON
		}
	}
	return text
}

// members returns the values of a map or the fields of a struct, by their JSON names.
func members(value reflect.Value) map[string]reflect.Value {
	own, promoted := map[string]reflect.Value{}, map[string]reflect.Value{}
	switch value.Kind() {
	case reflect.Map:
		for key, member := range value.Seq2() {
			own[key.String()] = member
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" {
				maps.Copy(promoted, members(reflect.Indirect(member)))
			} else if field.Tag.Get("arch") != "int" {
				own[cmp.Or(name, field.Name)] = member
			}
		}
	}
	maps.Copy(promoted, own)
	return promoted
}
