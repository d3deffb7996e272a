"""The size of a text, by the default embedder's tokenizer."""

from functools import cache

from tokenizers import Tokenizer

from matching.model_files import DEFAULT_MODEL, model_file


def count_tokens(text: str) -> int:
    """Counts add up: texts joined by white space have the sum of their counts."""
    return len(default_tokenizer().encode(text, add_special_tokens=False))


@cache
def default_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(model_file(DEFAULT_MODEL, "tokenizer.json")))
    # The file asks to pad and cut every text to 128 tokens.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
