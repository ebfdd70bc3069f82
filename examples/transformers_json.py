"""Makes a small chat model answer with JSON that fits a pydantic model. Needs `premask[transformers]` and pydantic."""

from typing import Literal

from pydantic import BaseModel, Field
from transformers import AutoModelForCausalLM, AutoTokenizer

from premask.transformers import LogitsProcessor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class City(BaseModel):
    name: str = Field(max_length=20)
    continent: Literal["Africa", "America", "Asia", "Europe", "Oceania"]
    population: int = Field(gt=0, lt=50_000_000)


tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
chat = [{"role": "user", "content": "Describe Paris in JSON: its name, continent and population."}]
inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")

processor = LogitsProcessor(City, tokenizer, max_tokens=64)
output = model.generate(**inputs, logits_processor=[processor], max_new_tokens=64)

text = tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
print(repr(City.model_validate_json(text)))
