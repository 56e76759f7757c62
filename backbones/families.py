"""Which family a checkpoint belongs to."""

from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from ..core import UnsupportedError
from .checkpoint import Checkpoint
from .deepseek_vl import DeepSeekVL, DeepSeekVLHybrid
from .family import Family
from .mllama import Mllama
from .pixtral import Pixtral
from .qwen_vl import Qwen2VL, Qwen25VL
from .smolvlm import SmolVLM

_FAMILIES: dict[str, Family] = {
    "deepseek_vl": DeepSeekVL(),
    "deepseek_vl_hybrid": DeepSeekVLHybrid(),
    "idefics3": SmolVLM(),
    "mllama": Mllama(),
    "qwen2_5_vl": Qwen25VL(),
    "qwen2_vl": Qwen2VL(),
}


def family_of(checkpoint: Checkpoint) -> Family | None:
    """None for an image-text model of another family, which takes the general path."""
    if checkpoint.model_type not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise UnsupportedError(
            f"{checkpoint.name} is a model of type {checkpoint.model_type}, which transformers "
            "doesn't run as an image-text model. If it is one, serve it, and name it as "
            "openai:MODEL@URL."
        )
    if (checkpoint.model_type, checkpoint.vision_type) == ("llava", "pixtral"):
        return Pixtral()
    return _FAMILIES.get(checkpoint.model_type)
