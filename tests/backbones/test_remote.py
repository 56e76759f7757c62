import base64
import io
import json
import math
import os
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from ftarm import graphs
from ftarm.backbones import openai_spec, require_fit
from ftarm.backbones.protocol import Request
from ftarm.backbones.remote import RemoteBackbone, openai_backbone
from ftarm.backbones.remote_dialect import THINKING_TOKENS
from ftarm.core import (
    Adapter,
    BackboneError,
    ModelError,
    Photo,
    Prompt,
    PromptTooLongError,
    SavedModel,
    SettingsError,
    TransportError,
    UnsupportedError,
)
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from PIL import Image
from scripted_server import Answer, ScriptedServer, images_of, in_turn, text_of

_jpeg = io.BytesIO()
Image.new("RGB", (8, 8), "red").save(_jpeg, "JPEG")
PHOTO = Photo(digest="red", jpeg=_jpeg.getvalue())
REQUEST = Request(prompt=Prompt(parts=(PHOTO, "Which?")), max_tokens=300)
TUNED = REQUEST.replace(adapter=Adapter(folder=Path("adapter"), digest="a"))


@pytest.fixture
def server():
    with ScriptedServer(in_turn("Stage II")) as server:
        yield server


@pytest.fixture
def backbone(server):
    return openai_backbone(f"m@{server.url}")


@pytest.fixture
def choose(backbone, task):
    return lambda: backbone.choose(REQUEST, task.labels).result()


def test_choose_sends_the_photo_and_the_labels_and_reads_the_reply(server, choose, task):
    server.script = in_turn('{"label": "Stage III"}')
    reply = choose()
    assert (reply.option, reply.finish, reply.probabilities) == ("Stage III", "stop", None)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 7)
    assert reply.usage.seconds > 0
    (body,) = [request.body for request in server.requests]
    assert images_of(body) == ["data:image/jpeg;base64," + base64.b64encode(PHOTO.jpeg).decode()]
    schema = body["response_format"]["json_schema"]
    assert schema["strict"]
    assert schema["schema"]["properties"]["label"]["enum"] == list(task.label_names)
    assert (body["max_tokens"], body["temperature"], body["logprobs"]) == (300, 0, True)


def test_write_asks_for_a_schema_only_when_given_one(server, backbone):
    schema = {"type": "object", "properties": {"accepted": {"type": "boolean"}}}
    server.script = in_turn("<think>hm</think> Red skin.<|eot_id|>")
    assert backbone.write(REQUEST).result().text == "Red skin."
    backbone.write(REQUEST.replace(json_schema=schema)).result()
    plain, structured = (request.body for request in server.requests)
    assert not {"response_format", "logprobs"} & set(plain)
    assert structured["response_format"]["json_schema"]["schema"] == schema
    assert not structured["response_format"]["json_schema"]["strict"]


@pytest.mark.parametrize(
    ("answer", "option", "finish"),
    [
        (Answer("I would call this stage four."), "Stage IV", "stop"),
        (Answer("Stage II or III"), None, "stop"),
        (Answer(None), None, "stop"),
        (Answer(None, refusal="I can't say if it is Stage II."), None, "refusal"),
        (Answer("Stage II", finish="content_filter"), None, "refusal"),
        (Answer("Filtered.", status=400, code="content_filter"), None, "refusal"),
        (Answer("Stage I", finish="length"), None, "length"),
        (Answer("Stage I", output_tokens=300), None, "length"),
        (Answer('{"label": "Stage I', finish="length"), None, "length"),
        (Answer("Stage III. The wound bed sho", finish="length"), "Stage III", "length"),
    ],
)
def test_only_a_stated_label_is_an_option(server, choose, answer, option, finish):
    server.script = in_turn(answer)
    reply = choose()
    assert (reply.option, reply.finish, len(server.requests)) == (option, finish, 1)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_failure_is_retried(server, choose, status):
    server.script = in_turn(Answer(status=status), Answer(status=status), "Stage I")
    assert choose().option == "Stage I"


@pytest.mark.parametrize(
    ("answer", "kind", "words", "tries"),
    [
        (Answer("Slow down", 429), TransportError, "429.*Slow down", 3),
        (Answer("Oops", 500), TransportError, "500", 3),
        (Answer("Pay up", 429, "insufficient_quota"), BackboneError, "quota", 1),
        (Answer("Who?", 401), BackboneError, "key", 1),
        (Answer("No such model", 404), BackboneError, "No such model", 1),
        (Answer(status=307, headers={"location": "/else"}), BackboneError, "307", 1),
        (Answer("Long", 400, "context_length_exceeded"), PromptTooLongError, "note", 1),
        (Answer("max_tokens: maximum context length is 9", 400), PromptTooLongError, "is 9", 1),
        (Answer("At most 1 image(s) may be provided", 400), UnsupportedError, "photos", 1),
        (Answer("this model only supports one image", 500), UnsupportedError, "photos", 3),
        (Answer("Invalid image", 400), BackboneError, "Invalid image", 5),
        (Answer(raw=b'{"choi'), TransportError, "not a chat completion", 1),
        (Answer(raw=b"<p>", headers={"content-type": "text/html"}), TransportError, "not a", 1),
        (Answer(raw=b"{}"), TransportError, "not a chat completion", 1),
        (Answer(raw=b"[]"), TransportError, "not a chat completion", 1),
        (Answer(raw=b'{"choices": []}'), TransportError, "not a chat completion", 1),
        (Answer(raw=b'{"choices": [{}]}'), TransportError, "not a chat completion", 1),
        (Answer(raw=b'{"error": {"message": "Down"}}'), TransportError, "Down", 1),
    ],
)
def test_a_lasting_failure_names_its_cause(server, backbone, choose, answer, kind, words, tries):
    server.script = in_turn(answer)
    with pytest.raises(kind, match=words) as caught:
        choose()
    assert type(caught.value) is kind
    assert backbone.name in str(caught.value)
    assert len(server.requests) == tries


@pytest.mark.parametrize(
    ("answer", "words"), [(Answer(delay=30), "in time"), (Answer(hang_up=True), "reached")]
)
def test_silence_is_a_transport_error(server, answer, words):
    server.script = in_turn(answer)
    with pytest.raises(TransportError, match=words):
        openai_backbone(f"m@{server.url},timeout=0.5,retries=0").write(REQUEST).result()


def rejecting(*parameters, status=400, message="Unsupported parameter: '{}'"):
    def script(body):
        sent = [parameter for parameter in parameters if parameter in body]
        return Answer(message.format(sent[0]), status) if sent else "Stage II"

    return script


@pytest.mark.parametrize("status", [400, 422])
@pytest.mark.parametrize(
    ("rejected", "message"),
    [
        ({"response_format"}, "Unsupported: {}"),
        ({"logprobs"}, "Unsupported: {}"),
        ({"temperature"}, "Unsupported: {}"),
        ({"max_tokens", "max_completion_tokens"}, "Unsupported: {}"),
        ({"response_format"}, "Bad request"),
        ({"logprobs", "response_format"}, "Bad request"),
    ],
)
def test_only_rejected_parameters_are_dropped_and_stay_so(
    server, choose, rejected, message, status
):
    server.script = rejecting(*rejected, status=status, message=message)
    assert choose().option == "Stage II"
    server.requests.clear()
    choose()
    (request,) = server.requests
    assert {"response_format", "logprobs", "temperature", "max_tokens"} - rejected <= set(
        request.body
    )


def test_one_bad_request_teaches_nothing(server, choose):
    server.script = in_turn(Answer("Invalid image", 400))
    with pytest.raises(BackboneError):
        choose()
    server.script = in_turn("Stage I")
    choose()
    assert server.requests[-1].body == server.requests[0].body


def test_a_reasoning_model_gets_room_for_hidden_tokens(server, choose):
    message = "'{}' is not supported with this model. Use 'max_completion_tokens' instead."
    server.script = rejecting("max_tokens", message=message)
    assert choose().option == "Stage II"
    assert server.requests[-1].body["max_completion_tokens"] == 300 + THINKING_TOKENS


def test_a_reply_spent_on_thinking_is_asked_again_with_room(server, choose):
    spent = Answer("<think>Stage I or", finish="length")
    server.script = lambda body: spent if body["max_tokens"] == 300 else "<think>…</think>Stage IV"
    assert [choose().option, choose().option] == ["Stage IV"] * 2
    assert len(server.requests) == 3


def scored(*steps):
    """An answer from tokens: a certain one, or alternatives of which the first is taken."""
    content = []
    for step in steps:
        shares = {step: 1.0} if isinstance(step, str) else step
        top = [{"token": token, "logprob": math.log(share)} for token, share in shares.items()]
        content.append(top[0] | {"top_logprobs": top})
    return Answer("".join(step["token"] for step in content), logprobs=content)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            [
                '{"',
                "label",
                '":"',
                "Stage",
                {" III": 0.6, " II": 0.25, " I": 0.1, " IV": 0.05},
                '"}',
            ],
            [0.1, 0.25, 0.6, 0.05],
        ),
        (["Stage", {" I": 0.7, " II": 0.2, " III": 0.06, " IV": 0.04}], [0.7, 0.2, 0.06, 0.04]),
        (
            ['{"label": "Stage', " I", {"V": 0.5, "I": 0.2, "II": 0.2, '"': 0.1}, '"}'],
            [0.1, 0.2, 0.2, 0.5],
        ),
        (["Stage", {" II": 0.5, " I": 0.3, " III": 0.2}], None),
        (["Stage", " I"], None),
        ([{"Stage": 0.6, "The": 0.4}, " IV"], None),
        (["Stage", {" IV": 0.6, " 3": 0.4}], None),
        (["It is", " Stage", {" IV": 0.6, " III": 0.4}], None),
    ],
)
def test_probabilities_come_only_where_logprobs_determine_them(
    server, choose, task, steps, expected
):
    server.script = in_turn(scored(*steps))
    reply = choose()
    assert reply.option
    wanted = expected and pytest.approx(dict(zip(task.label_names, expected, strict=True)))
    assert reply.probabilities == wanted


def test_no_more_requests_are_in_flight_than_the_limit(server):
    server.script = lambda body: Answer(text_of(body), delay=0.4)
    backbone = openai_backbone(f"m@{server.url},concurrency=3")
    futures = [backbone.write(Request(prompt=Prompt(parts=(str(n),)))) for n in range(7)]
    assert [future.result().text for future in futures] == list("0123456")
    assert server.most_in_flight == 3


def test_an_adapter_selects_the_tuned_model(server, backbone):
    both = openai_backbone(f"org/base:8b@v2@{server.url},tuned=org/lora:1")
    both.write(TUNED).result()
    both.write(REQUEST).result()
    assert [r.body["model"] for r in server.requests] == ["org/lora:1", "org/base:8b@v2"]
    assert (both.abilities.adapters, backbone.abilities.adapters) == (True, False)
    with pytest.raises(UnsupportedError, match="tuned="):
        backbone.write(TUNED).result()


def test_llama_cpps_adapter_is_on_for_the_tuned_role_only(server, backbone):
    served = openai_backbone(f"m@{server.url},lora=0")
    served.write(TUNED).result()
    served.write(REQUEST).result()
    assert [(r.body["model"], r.body["lora"]) for r in server.requests] == [
        ("m", [{"id": 0, "scale": 1}]),
        ("m", [{"id": 0, "scale": 0}]),
    ]
    assert served.identity != backbone.identity


def test_llama_cpp_refuses_an_adapter_of_the_connector(server):
    shipped = SavedModel.open(Path(graphs.__file__).with_name("shipped"))
    with pytest.raises(ModelError, match=r"adapts the connector.*--recipe served"):
        require_fit(shipped, openai_backbone(f"m@{server.url},lora=0"))


def test_an_adapter_is_asked_for_a_bare_label_where_the_server_can(server, task):
    def strict(body):
        unknown = Answer("Unrecognized request arguments: grammar, structured_outputs", status=400)
        return unknown if "grammar" in body else "Stage II"

    served, server.script = openai_backbone(f"m@{server.url},tuned=wounds"), strict
    assert served.choose(TUNED, task.labels).result().option == "Stage II"
    first, second = (request.body for request in server.requests)
    assert {"Stage IV", " Stage IV"} < set(first["structured_outputs"]["choice"])
    assert first["grammar"].startswith('root ::= "Stage I" | " Stage I" | "Stage II"')
    assert "response_format" not in first
    assert not {"structured_outputs", "grammar"} & set(second)


def test_too_many_photos_are_refused_unsent(server):
    backbone = openai_backbone(f"m@{server.url},images=1")
    with pytest.raises(UnsupportedError, match="one image"):
        backbone.write(Request(prompt=Prompt(parts=(PHOTO, PHOTO)))).result()
    assert not server.requests


def test_token_shaped_text_is_defused_and_other_text_is_verbatim(server, backbone):
    tokens = [
        "<|eot_id|>",
        "<image>",
        "<end_of_utterance>",
        "[INST]",
        "</s>",
        "<｜User｜>",
        "<think>",
    ]
    plain = "{{ 7*7 }} <2 cm, >1 cm <OK> a<b [sic] <b>x</b> |x| 50%"
    parts = (" ".join(tokens), "<|[INST]|> <|eot", "_id|>", plain)
    backbone.write(Request(prompt=Prompt(parts=parts))).result()
    sent = text_of(server.requests[0].body)
    assert not [token for token in tokens if token in sent]
    assert sent.replace("\u200b", "") == "".join(parts)
    assert sent.endswith(plain)


def test_each_server_sees_only_its_own_key(server, monkeypatch):
    with ScriptedServer(in_turn("A")) as keyed, ScriptedServer(in_turn("B")) as keyless:
        for variable, value in {
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_BASE": keyless.url,
            "OPENAI_API_KEY": "ambient-key",
            "OPENAI_ADMIN_KEY": "ambient-admin",
            "OPENAI_ORG_ID": "ambient-org",
            "OPENAI_PROJECT_ID": "ambient-project",
            "OPENAI_CUSTOM_HEADERS": "X-Token: ambient-token\nUser-Agent: ambient-agent",
            "SECOND_KEY": "second-key\n",
        }.items():
            monkeypatch.setenv(variable, value)
        for spec in ("m", f"m@{keyed.url},key=SECOND_KEY", f"m@{keyless.url}"):
            openai_backbone(spec).write(REQUEST).result()
    (first,), (second,), (third,) = server.requests, keyed.requests, keyless.requests
    assert first.headers["authorization"] == "Bearer ambient-key"
    assert first.headers["openai-organization"] == "ambient-org"
    assert second.headers["authorization"] == "Bearer second-key"
    assert "authorization" not in third.headers
    assert "ambient" not in f"{second}{third}"


def test_a_missing_key_is_an_error_at_the_first_call_to_openai_only(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert openai_backbone("m").write(REQUEST).result().text == "Stage II"
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr(openai_spec, "OPENAI_URL", server.url)
    for spec, variable in [("m", "OPENAI_API_KEY"), (f"m@{server.url},key=UNSET_KEY", "UNSET_KEY")]:
        backbone = openai_backbone(spec)
        with pytest.raises(BackboneError, match=f"needs a key: set {variable}"):
            backbone.write(REQUEST).result()
    assert len(server.requests) == 1


@pytest.mark.parametrize("form", ["{url},key=MY_KEY", "{login}", "{url}?code=hunter2"])
def test_secrets_reach_the_server_and_nothing_else(server, monkeypatch, form):
    monkeypatch.setenv("MY_KEY", "hunter2")
    basic = base64.b64encode(b"me:hunter2").decode()
    server.script = lambda body: Answer(f"hunter2 is wrong: {server.requests[0]}", 401)
    address = form.format(url=server.url, login=server.url.replace("//", "//me:hunter2@"))
    backbone = openai_backbone(f"m@{address}")
    error = backbone.write(REQUEST).exception()
    shown = "".join([backbone.name, repr(backbone), *traceback.format_exception(error)])
    assert "is wrong" in shown
    assert "hunter2" not in shown
    assert basic not in shown
    assert "hunter2" in str(server.requests[0]) or basic in str(server.requests[0])
    assert backbone.identity == openai_backbone(f"m@{server.url}").identity


def test_identity_follows_the_url_and_the_models(server, backbone, monkeypatch):
    url = server.url
    assert backbone.name == f"openai:m@{url.split('/')[2]}"
    assert openai_backbone(f"m@{url}/,timeout=5,concurrency=1").identity == backbone.identity
    others = [f"n@{url}", f"m@{url}/other", f"m@{url},tuned=a", f"m@{url},tuned=b"]
    assert len({backbone.identity, *(openai_backbone(spec).identity for spec in others)}) == 5
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    ambient = openai_backbone("m")
    assert (ambient.name, ambient.identity) == ("openai:m", backbone.identity)
    assert not server.requests


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("", "no model"),
        ("http://me:hunter2@127.0.0.1/v1", "no model"),
        ("m,tuned", "no value"),
        ("m@127.0.0.1:8000/v1", "http://"),
        ("m@ftp://me:hunter2@127.0.0.1", "valid http"),
        ("m@http://me:hunter2@127.0.0.1:port", "valid http"),
        ("m,key=sk-hunter2", "environment variable"),
        ("m,token=hunter2", "`token` is unknown"),
        ("m,images=1,images=2", "repeated"),
        ("m,tuned=a,lora=0", "not both"),
        ("m,concurrency=0", "concurrency"),
        ("m,timeout=soon", "timeout"),
    ],
)
def test_a_wrong_spec_is_explained_without_its_secrets(spec, words):
    with pytest.raises(SettingsError, match=words) as caught:
        openai_backbone(spec)
    assert "hunter2" not in str(caught.value)


def test_any_chat_model_is_a_backbone(task):
    backbone = RemoteBackbone(FakeListChatModel(responses=["Category 3", "Fat shows."]))
    assert backbone.choose(REQUEST, task.labels).result().option == "Stage III"
    assert backbone.write(REQUEST).result().text == "Fat shows."


def test_a_users_own_client_keeps_its_settings_and_its_key_hidden(server):
    server.script = in_turn("Red.", Answer("hunter2 expired", 401))
    chat = ChatOpenAI(
        model="m", base_url=server.url, api_key="hunter2", temperature=0.5, extra_body={"lora": 1}
    )
    backbone = RemoteBackbone(chat)
    backbone.write(REQUEST).result()
    assert (server.requests[0].body["temperature"], server.requests[0].body["lora"]) == (0.5, 1)
    assert str(backbone.write(REQUEST).exception()).endswith("*** expired")


TRACED = """
import sys
from ftarm.backbones.protocol import Request
from ftarm.backbones.remote import openai_backbone
from ftarm.core import Prompt
from langchain_core.tracers.langchain import wait_for_all_tracers

def ask(text):
    backbone.write(Request(prompt=Prompt(parts=(text,)))).result()
    wait_for_all_tracers()

backbone = openai_backbone("m@" + sys.argv[1])
ask("private note")
from ftarm.core.tracing import set_tracing
set_tracing(True)
ask("shared note")
"""


def test_only_our_option_sends_runs_to_langsmith(server):
    with ScriptedServer(in_turn(Answer(raw=json.dumps({}).encode()))) as langsmith:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LANGSMITH_", "LANGCHAIN_"))
        } | {
            "LANGSMITH_TRACING": "true",
            "LANGCHAIN_TRACING_V2": "true",
            "LANGSMITH_ENDPOINT": langsmith.url,
            "LANGCHAIN_ENDPOINT": langsmith.url,
            "LANGSMITH_API_KEY": "mock",
            "LANGSMITH_DISABLE_RUN_COMPRESSION": "true",
        }
        command = [sys.executable, "-c", TRACED, server.url]
        subprocess.run(command, env=environment, check=True, timeout=180)
    assert len(server.requests) == 2
    assert "shared note" in str(langsmith.requests)
    assert "private note" not in str(langsmith.requests)
