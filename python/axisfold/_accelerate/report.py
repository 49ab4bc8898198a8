"""What a run did with each method, and the text that says so."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

# A message may hold a label or a shape, so a long program could give any number of them.
_MOST_REASONS = 12
_LONGEST_REASON = 160


@dataclass(slots=True)
class Tally:
    """The calls of one method."""

    served: int = 0
    seconds: float = 0.0  # That the served calls took.
    too_small: int = 0  # Counted apart from the other reasons, since it must be quick.
    refused: Counter[str] = field(default_factory=Counter)

    @property
    def handed_back(self) -> int:
        return self.too_small + self.refused.total()

    def refuse(self, reason: str) -> None:
        known = reason in self.refused or len(self.refused) < _MOST_REASONS
        self.refused[reason if known else "other reasons"] += 1


def reason_for(error: Exception) -> str:
    """One short line. Anything but a plain refusal also shows its type."""
    message = str(error).partition("\n")[0][:_LONGEST_REASON]
    if isinstance(error, NotImplementedError) and message:
        return message
    return f"{type(error).__name__}: {message}"


def format_report(tallies: Mapping[str, Tally], left_alone: Mapping[str, str]) -> str:
    called = {name: each for name, each in tallies.items() if each.served or each.handed_back}
    served = sum(each.served for each in called.values())
    total = served + sum(each.handed_back for each in called.values())
    seconds = sum(each.seconds for each in called.values())
    lines = [f"axisfold served {served} of {total} calls, in {seconds:.3f} s"]
    width = max(map(len, ["method", *called]))
    if called:
        lines.append(f"{'method':{width}}  served  seconds  handed back")
    for name, each in sorted(called.items()):
        lines.append(f"{name:{width}} {each.served:7} {each.seconds:8.3f} {each.handed_back:12}")
        reasons = each.refused + Counter({"too small to gain": each.too_small})
        lines += [f"    {count}: {reason}" for reason, count in reasons.most_common()]
    lines += [f"{name} was left alone: {reason}" for name, reason in left_alone.items()]
    return "\n".join(lines)
