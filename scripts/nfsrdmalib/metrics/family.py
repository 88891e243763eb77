# SPDX-License-Identifier: GPL-2.0-only
"""A metric with its samples, in the Prometheus text format and in JSON."""

from typing import NamedTuple

from ..record import Fields

Labels = dict[str, str]


class Sample(NamedTuple):
    labels: Labels
    value: float
    # A histogram's: _bucket, _sum or _count.
    suffix: str = ""


def value_of(line: Fields, key: str) -> float:
    """A field in _ms gives seconds."""
    return float(line[key] / 1000) if key.endswith("_ms") else int(line[key])


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class Family(NamedTuple):
    name: str
    help: str
    samples: list[Sample]

    @property
    def kind(self) -> str:
        if self.samples[0].suffix:
            return "histogram"
        return "counter" if self.name.endswith("_total") else "gauge"

    def as_text(self) -> str:
        lines = [f"# HELP {self.name} {self.help}", f"# TYPE {self.name} {self.kind}"]
        for labels, value, suffix in self.samples:
            pairs = ",".join(f"{key}={_quoted(text)}" for key, text in labels.items())
            lines.append(f"{self.name}{suffix}{f'{{{pairs}}}' if pairs else ''} {value}")
        return "\n".join(lines)

    def as_json(self) -> Fields:
        return {"name": self.name, "type": self.kind, "help": self.help, "samples": [
            {"labels": labels, "value": value, **({"suffix": suffix} if suffix else {})}
            for labels, value, suffix in self.samples]}
