import pytest

from residents.domain.errors import SetupError
from residents.models.choice import ModelChoice, ollama_url, parse_choice

URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("model", "url", "choice"),
    [
        (None, None, ModelChoice("local", "")),
        ("local:default", URL, ModelChoice("local", "")),
        ("local:owner/repo", URL, ModelChoice("local", "owner/repo")),
        ("local:owner/repo/q4/file.gguf", None, ModelChoice("local", "owner/repo/q4/file.gguf")),
        ("qwen3:8b", URL + "/", ModelChoice("server", "qwen3:8b", URL)),
        ("m", URL + "/chat/completions?v=1", ModelChoice("server", "m", URL + "?v=1")),
        ("ollama:qwen3:8b", URL, ModelChoice("ollama", "qwen3:8b", URL)),
        ("anthropic:claude-x", URL, ModelChoice("anthropic", "claude-x", URL)),
    ],
)
def test_each_form_of_name_is_understood(model, url, choice):
    assert parse_choice(model, url) == choice


@pytest.mark.parametrize(
    ("model", "url", "options", "words"),
    [
        ("qwen3:8b", None, {}, "--model ollama:qwen3:8b"),
        ("gpt-5", None, {}, "--model openai:gpt-5"),
        ("antropic:claude-x", None, {}, "--model anthropic:claude-x"),
        ("openai:", None, {}, "no model"),
        (" ", None, {}, "not the name of a model"),
        (None, URL, {}, "Add --model"),
        ("openai:gpt-5", None, {}, "Set OPENAI_API_KEY"),
        ("local:./missing.gguf", None, {}, "no model at ./missing.gguf"),
        ("local:models/missing.gguf", None, {}, "no model at"),
        ("local:~nobody-here/" + "x" * 5000, None, {}, "no model at"),
        *[
            ("m", url, {}, "--base-url is not")
            for url in ("localhost:80", "ftp://a", "http://", "http://a:b", "http://[")
        ],
        ("m", URL, {"api_key_env": "NO_SUCH_VARIABLE"}, "NO_SUCH_VARIABLE is not set"),
        ("m", URL, {"api_key_env": "sk-pasted"}, "^The variable named by --api-key-env is not set"),
        ("m", URL, {"context_window": 0}, "--context-window"),
        ("m", URL, {"concurrency": 0}, "--concurrency"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_choice_is_refused_with_its_remedy(model, url, options, words):
    with pytest.raises(SetupError, match=words):
        parse_choice(model, url, **options)


def test_a_key_that_no_header_can_hold_is_refused_without_showing_it(monkeypatch):
    monkeypatch.setenv("RESIDENTS_API_KEY", "first\nsecond")

    with pytest.raises(SetupError, match=r"^RESIDENTS_API_KEY holds characters that are not valid"):
        parse_choice("m", URL)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9", "http://127.0.0.1:9"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box.invalid/", "https://box.invalid"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)

    assert ollama_url() == url
