"""Records what transformers makes of chats. Run it in the package's folder.

python testdata/record.py                              writes the tokenizer and the cases in testdata
python testdata/record.py OUT MODEL [TEMPLATE_FILE...]  writes to OUT the cases of a model's own template, and of others
"""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest import mock

import tokenizers
import transformers

HERE = Path(__file__).parent


def say(role: str, content: Any, **more: Any) -> dict[str, Any]:
    return {"role": role, "content": content, **more}


PROPERTIES = {
    "where": {"type": "string", "description": "A city's <name>", "enum": ["Zürich", "Oslo"]},
    "days": {"type": "array", "description": "Which", "items": {"type": "number"}, "default": [1.0, 2]},
}
PARAMETERS = {"type": "object", "properties": PROPERTIES, "required": ["where"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "description": "Rain & sun", "parameters": PARAMETERS}}]
CALL = {"type": "function", "function": {"name": "weather", "arguments": {"where": "Zürich", "days": [0.5, 1e-7], "all": True, "x": None}}}
TURNS = [
    say("user", " Hi 𝄞\n"),
    say("assistant", "<think>\nHm.\n</think>\n\nHello. "),
    say("user", 'Say "<|end|>"'),
    say("assistant", "No"),
]
CALLING = [
    TURNS[0],
    say("assistant", "", tool_calls=[CALL]),
    say("tool", "12°", name="weather"),
    say("assistant", "Cold", reasoning_content="So"),
]
CHATS: list[dict[str, Any]] = [
    {"conversation": TURNS[:3], "add_generation_prompt": True},
    {"conversation": [say("system", "Be brief."), *TURNS]},
    {"conversation": TURNS[:1], "add_generation_prompt": True, "enable_thinking": False},
    {"conversation": [TURNS[0], say("assistant", "Well, ")], "continue_final_message": True},
    {"conversation": CALLING, "tools": TOOLS},
    {"conversation": [say("system", "Act."), *CALLING[:3]], "tools": TOOLS, "add_generation_prompt": True, "enable_thinking": True},
    {"conversation": [TURNS[0], {"role": "assistant", "tool_calls": [CALL]}], "tools": TOOLS},
    {"conversation": [TURNS[0], say("assistant", None, tool_calls=[CALL, CALL])]},
    {"conversation": [say("user", [{"type": "text", "text": "Look"}, {"type": "image"}])], "add_generation_prompt": True},
]


def record(tokenizer: Any, name: str, source: str, chats: list[dict[str, Any]], with_ids: bool = True) -> dict[str, Any]:
    results: list[dict[str, Any]] = []
    for chat in chats:
        try:
            results.append({"text": tokenizer.apply_chat_template(**chat, chat_template=source, tokenize=False)})
        except Exception as error:  # noqa: BLE001 (a template may raise anything)
            results.append({"error": repr(error)})
            continue
        if with_ids:
            masked = "endgeneration" in source and not chat.get("add_generation_prompt") and not chat.get("continue_final_message")
            encoded = tokenizer.apply_chat_template(**chat, chat_template=source, return_dict=True, return_assistant_tokens_mask=masked)
            results[-1] |= {"ids": encoded["input_ids"], "mask": encoded.get("assistant_masks")}
    return {"name": name, "source": source, "results": results}


def byte_tokenizer() -> Any:
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, []))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = tokenizers.decoders.ByteLevel()
    inner.add_special_tokens(["<|start|>", "<|end|>"])
    (HERE / "tokenizer.json").write_text(inner.to_str())
    (HERE / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|end|>"}\n')
    return transformers.AutoTokenizer.from_pretrained(HERE)


with mock.patch("transformers.utils.chat_template_utils.datetime") as clock:
    clock.now.return_value = datetime.fromisoformat("2025-03-04T05:06:07")
    if len(sys.argv) == 1:
        out, tokenizer = HERE / "cases.json", byte_tokenizer()
        templates = [record(tokenizer, "own", tokenizer.chat_template, CHATS)]
        for line, source in enumerate((HERE / "snippets.txt").read_text().splitlines(), 1):
            templates.append(record(tokenizer, f"snippet {line}", source.replace("⏎", "\n"), CHATS[:1], with_ids=False))
    else:
        out, tokenizer = Path(sys.argv[1]), transformers.AutoTokenizer.from_pretrained(sys.argv[2])
        templates = [record(tokenizer, "own", tokenizer.chat_template, CHATS)]
        templates += [record(tokenizer, file.name, file.read_text(), CHATS) for file in map(Path, sys.argv[3:])]
out.write_text(json.dumps({"chats": CHATS, "templates": templates}, ensure_ascii=False, separators=(",", ":")) + "\n")
