import pytest
from ftarm.core.reply_text import is_refusal, visible_text


@pytest.mark.parametrize(
    ("reply", "visible"),
    [
        ("<think>a</think>Red<think>b</think> skin", "Red skin"),
        ("a\n</think>\nRed", "Red"),
        ("Red<think>a", "Red"),
        ("<s> Red<end_of_utterance><|im_end|></s>", "Red"),
        ("<OK> <2 cm and >1 cm [sic] **red**", "<OK> <2 cm and >1 cm [sic] **red**"),
    ],
)
def test_thoughts_and_special_tokens_are_hidden(reply, visible):
    assert visible_text(reply) == visible


@pytest.mark.parametrize(
    ("reply", "refused"),
    [
        ("I'm sorry, I can't help with that.", True),
        ("I am not able to provide a diagnosis.", True),
        ("I’m unable to view images.", True),
        ("I won't be able to assist.", True),
        ("I must decline.", True),
        ("I'm sorry. I can't assess this, but I can offer general advice.", True),
        ("I can't provide a diagnosis, but the bed is pink and shallow.", False),
        ("I can't see any bone.", False),
        ("The patient is unable to assist with turning.", False),
        ("The bed is pink. I cannot assess the depth from one photo.", False),
        ("I cannot rule out infection.", False),
        ("<think>I can't help</think>Red skin.", False),
    ],
)
def test_a_refusal_declines_the_request(reply, refused):
    assert is_refusal(reply) is refused
