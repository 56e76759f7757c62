"""Running a mode with one template's text exchanged."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core import Assessment, PromptTooLongError
from ..core.folders import write_text
from ..graphs import Mode, Parts, assess, in_flight
from ..intake import Sample
from ..prompts import Fault, Prompts, check_prompts
from ..prompts.template_files import SUFFIX


class Trials:
    """Each candidate is tried as ordinary prompt files, in the folder `scratch`."""

    def __init__(self, mode: Mode, parts: Parts, template: str, tuned: bool, scratch: Path) -> None:
        self.task, self.template = parts.task, template
        prompts = parts.prompts
        in_use = prompts.over(parts.model.prompts_folder) if parts.model and tuned else prompts
        self.original = in_use.source(template)
        self._others = {name: prompts.source(name) for name in prompts.overridden}
        self._mode, self._parts, self._scratch = mode, parts, scratch
        self._done: dict[str, dict[str, Assessment]] = {}

    def write(self, text: str, folder: Path) -> Path:
        """Make `folder` hold the user's own templates, with `text` for the one in question."""
        sources = self._others | {self.template: text}
        for name, source in sources.items():
            write_text(folder / (name + SUFFIX), source)
        for stale in [file for file in folder.glob(f"*{SUFFIX}") if file.stem not in sources]:
            stale.unlink()
        return folder

    def new_faults(self, text: str) -> list[str]:
        """Those that `text` has, and the original hadn't."""

        def causes(faults: list[Fault]) -> list[str]:
            return [fault.message.partition(SUFFIX)[2].partition(": ")[2] for fault in faults]

        old, new = (
            causes(check_prompts(self.write(one, self._scratch), self.task))
            for one in (self.original, text)
        )
        return [cause for cause in new if cause not in old]

    def run(self, text: str, samples: Sequence[Sample]) -> list[Assessment]:
        done = self._done.setdefault(text, {})
        if new := list({one.name: one for one in samples if one.name not in done}.values()):
            prompts = Prompts(self.write(text, self._scratch))
            graph = self._mode.build(replace(self._parts, prompts=prompts))

            def attempt(sample: Sample) -> Assessment:
                try:
                    return assess(graph, sample.photo(), sample.note, sample.location)
                except PromptTooLongError as error:
                    if text == self.original:
                        raise PromptTooLongError(f"{sample.name}: {error}") from None
                    # The original fits, so this failure is the candidate's own.
                    return Assessment(label=None, error=str(error))

            done |= zip((one.name for one in new), in_flight(attempt, new), strict=True)
        return [done[one.name] for one in samples]

    def scores(self, text: str, samples: Sequence[Sample]) -> list[int]:
        """1 for each right label, else 0."""
        answers = zip(samples, self.run(text, samples), strict=True)
        return [int(answer.label == sample.label) for sample, answer in answers]
