"""The usual way to serve Detoxify's English model: FastAPI, uvicorn, and a forward pass a request.

python -m benchmarks.serving.detoxify_endpoint PORT
"""

import sys

import torch
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MODEL = "unitary/toxic-bert"


class Post(BaseModel):
    text: str


class Request(BaseModel):
    posts: list[Post]


def make_app():
    torch.set_num_threads(1)  # The most posts for each CPU second.
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL).eval()
    app = FastAPI()

    @app.post("/v1/moderate")
    async def moderate(request: Request):
        """On the event loop, so that forty threads do not fight over one core."""
        texts = [post.text for post in request.posts]
        tokens = tokenizer(texts, return_tensors="pt", truncation=True, padding=True)
        with torch.inference_mode():
            rows = model(**tokens).logits.sigmoid().tolist()
        return [dict(zip(model.config.id2label.values(), row, strict=True)) for row in rows]

    return app


if __name__ == "__main__":
    port = int(sys.argv[1])
    uvicorn.run(make_app(), port=port, log_level="warning", timeout_keep_alive=600)
