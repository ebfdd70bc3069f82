"""Makes a GGUF model answer in JSON, through llama-cpp-python: python llama_cpp_python.py MODEL.gguf"""

import sys

from llama_cpp import Llama

import premask
from premask.llama_cpp import LogitsProcessor

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 30}, "is_capital": {"type": "boolean"}},
    "required": ["city", "is_capital"],
}

llm = Llama(sys.argv[1], verbose=False)
messages = [{"role": "user", "content": "Describe the largest city of France in JSON."}]

with LogitsProcessor(premask.Grammar.from_json_schema(SCHEMA), llm, max_tokens=64) as processor:
    reply = llm.create_chat_completion(messages, logits_processor=processor, max_tokens=64)
print(reply["choices"][0]["message"]["content"])
