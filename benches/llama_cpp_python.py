"""Time spent on grammar in each step of llama-cpp-python: premask's processor beside `grammar=`.

Each figure is the mean CPU time of `Llama.sample`, less that with no grammar. It includes the cost of calling a
processor. `.ci/llama-cpp bench` runs this with a GGUF file.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from llama_cpp import Llama, LlamaGrammar

import premask
from premask.llama_cpp import LogitsProcessor

JSON_GBNF = (Path(__file__).parent.parent / "grammars/json.gbnf").read_text()
TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {"name": TEXT, "age": {"type": "integer"}, "city": TEXT, "hobbies": {"type": "array", "items": TEXT}},
    "required": ["name", "age", "city", "hobbies"],
}
MESSAGES = [{"role": "user", "content": "Describe a person, with name, age, city and hobbies, as JSON."}]


class TimedLlama(Llama):
    def sample(self, *arguments: Any, **options: Any) -> int:
        start = time.thread_time()
        token = super().sample(*arguments, **options)
        self.seconds.append(time.thread_time() - start)
        return token

    def microseconds_per_step(self, **options: Any) -> float:
        self.seconds: list[float] = []
        for _ in range(3):
            self.create_chat_completion(MESSAGES, temperature=0, max_tokens=64, **options)
        return statistics.mean(self.seconds) * 1e6


def main() -> None:
    llm = TimedLlama(sys.argv[1], verbose=False, n_threads=1, n_threads_batch=1)
    free = llm.microseconds_per_step()
    print("| Grammar | premask, mean µs | llama.cpp, mean µs | Share |\n|---|---|---|---|")
    for name, grammar, their_grammar in [
        ("json.gbnf", premask.Grammar.from_gbnf(JSON_GBNF), LlamaGrammar.from_string(JSON_GBNF)),
        ("a schema", premask.Grammar.from_json_schema(SCHEMA), LlamaGrammar.from_json_schema(json.dumps(SCHEMA))),
    ]:
        with LogitsProcessor(grammar, llm) as processor:
            ours = llm.microseconds_per_step(logits_processor=processor) - free
        theirs = llm.microseconds_per_step(grammar=their_grammar) - free
        print(f"| {name} | {ours:.0f} | {theirs:.0f} | 1/{theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
