"""Counts the outputs that parse under a tight token limit, without and with the budget.

Needs `premask[transformers]` and pydantic.
"""

from pydantic import BaseModel, Field, ValidationError
from transformers import AutoModelForCausalLM, AutoTokenizer

from premask.transformers import LogitsProcessor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LIMIT = 40
SUBJECTS = ["Paris", "the Moon", "coffee", "chess", "volcanoes", "jazz", "bees", "the Nile", "glass", "Rome"]
TASKS = ["Describe {}", "Explain {} to a child", "Give a fact about {}", "Review {}", "Give the history of {}"]


class Note(BaseModel):
    title: str
    summary: str
    tags: list[str] = Field(min_length=1)


def parses(text: str) -> bool:
    try:
        Note.model_validate_json(text)
    except ValidationError:
        return False
    return True


tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
prompts = [
    f"{task.format(subject)}, in JSON with a title, a summary and tags." for subject in SUBJECTS for task in TASKS
]
chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")

for name, max_tokens in [("without the budget", None), ("with the budget", LIMIT)]:
    processor = LogitsProcessor(Note, tokenizer, max_tokens=max_tokens)
    outputs = model.generate(**inputs, logits_processor=[processor], max_new_tokens=LIMIT, do_sample=False)
    texts = tokenizer.batch_decode(outputs[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    count = sum(map(parses, texts))
    print(f"{name}: {count} of {len(texts)} parse ({count / len(texts):.0%}), such as {texts[0]!r}")
