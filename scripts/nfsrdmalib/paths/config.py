# SPDX-License-Identifier: GPL-2.0-only
"""Reads paths.conf. configparser would not tell on which line a value is."""

import codecs
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Optional

from . import address
from .address import ANY

DEFAULT_FILE = Path("/etc/nfsrdma/paths.conf")
MAX_FILE_BYTES = 1 << 20


class Limits(NamedTuple):
    """A loaded module states its own."""
    max_servers: int = 256
    max_paths: int = 8
    max_hold: int = 3600
    max_bytes: int = 262144


class Pair(NamedTuple):
    local: str
    remote: str

    def __str__(self) -> str:
        return f"{self.local} -> {self.remote}"


@dataclass
class Server:
    address: str
    hold: Optional[int] = None
    pairs: list[Pair] = field(default_factory=list)


class Mistake(NamedTuple):
    file: str
    # None if it is about the whole file.
    line: Optional[int]
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.cause}"


class Invalid(Exception):
    def __init__(self, *mistakes: Mistake) -> None:
        super().__init__(*mistakes)
        self.mistakes = mistakes


def _quoted(text: str) -> str:
    return f"'{text[:64]}...'" if len(text) > 64 else f"'{text}'"


def _address(text: str) -> str:
    if text.lower() == ANY:
        raise ValueError(f"only a local address can be '{ANY}'")
    try:
        return address.parse(text)
    except ValueError as error:
        raise ValueError(f"{_quoted(text)} {error}") from None


def _pair(text: str) -> Pair:
    words = text.split()
    if "," in text:
        raise ValueError("a comma; put a space between LOCAL and REMOTE, and one pair on a line")
    if len(words) % 2:
        raise ValueError("an odd number of addresses; a line has one pair, LOCAL REMOTE")
    if len(words) > 2:
        raise ValueError("several pairs on one line; give each an indented line of its own")
    local, remote = ANY if words[0].lower() == ANY else _address(words[0]), _address(words[1])
    if local != ANY and address.is_ipv6(local) != address.is_ipv6(remote):
        raise ValueError(f"{local} and {remote} are of different families, IPv4 and IPv6")
    here, there = (end.partition("%")[2] for end in (local, remote))
    if here and there and here != there and here.isdecimal() == there.isdecimal():
        raise ValueError(f"{local} and {remote} are on different interfaces")
    return Pair(local, remote)


class _Reader:
    """Goes on after a mistake, so that one run shows them all."""

    def __init__(self, limits: Limits) -> None:
        self.servers: list[Server] = []
        self.mistakes: list[tuple[int, str]] = []
        self._limits = limits
        self._number = 0
        self._section_lines: dict[str, int] = {}
        self._section_line = 0
        self._key = ""
        # Of the keys and pairs of this section.
        self._lines: dict[str, int] = {}

    def read(self, text: str) -> None:
        for self._number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
            try:
                self._line(re.split("[#;]", raw)[0].rstrip())
            except ValueError as error:
                self.mistakes.append((self._number, str(error)))
        self._end_section()

    def _line(self, line: str) -> None:
        text = line.strip()
        if not text:
            return
        # A pair can start with a bracket too, but then a colon follows within the word.
        if text.startswith("[") and not re.match(r"\[[0-9A-Fa-f.]*[:.]\S*\s", text):
            self._section(text)
        elif not self.servers:
            raise ValueError("this comes before the first section, [server ADDRESS]")
        elif "=" in text:
            key, _, value = text.partition("=")
            self._setting(key.strip().lower(), value.strip())
        elif re.match(r"(paths|hold)\b", text, re.IGNORECASE):
            raise ValueError("the key needs an '=' before its value")
        elif self._key != "paths":
            raise ValueError(f"{_quoted(text)} is neither KEY = VALUE nor a further line of paths")
        elif not line[0].isspace():
            raise ValueError("a further line of paths must be indented")
        else:
            self._add_pair(text)

    def _once(self, what: str, lines: dict[str, int]) -> None:
        if lines.setdefault(what, self._number) != self._number:
            raise ValueError(f"{what} is already on line {lines[what]}")

    def _end_section(self) -> None:
        if (self.servers and not self.servers[-1].pairs
                and not (self.mistakes and self.mistakes[-1][0] >= self._section_line)):
            self.mistakes.append((self._section_line, "the section has no paths"))

    def _section(self, text: str) -> None:
        self._end_section()
        self._section_line, self._key, self._lines = self._number, "", {}
        self.servers.append(Server(""))
        match = re.fullmatch(r'\[\s*server\s+("?)([^\s"]+)\1\s*\]', text, re.IGNORECASE)
        if not match:
            raise ValueError(f"unknown section {_quoted(text)}; write [server ADDRESS]")
        self.servers[-1].address = _address(match[2])
        self._once(f"the server {self.servers[-1].address}", self._section_lines)
        if len(self.servers) == self._limits.max_servers + 1:
            raise ValueError(f"too many servers; the limit is {self._limits.max_servers}")

    def _setting(self, key: str, value: str) -> None:
        if key not in ("paths", "hold"):
            # Its further lines are most likely pairs, and no mistakes of their own.
            self._key = "paths"
            raise ValueError(f"unknown key {_quoted(key)}; the keys are paths and hold")
        self._key = key
        self._once(f"the key {key}", self._lines)
        if key == "hold":
            if not re.fullmatch("[0-9]{1,9}", value) or int(value) > self._limits.max_hold:
                raise ValueError(f"hold is {_quoted(value)}; give whole seconds from 0 to "
                                 f"{self._limits.max_hold}, or leave the key out for never")
            self.servers[-1].hold = int(value)
        elif value:
            self._add_pair(value)

    def _add_pair(self, text: str) -> None:
        pair, pairs = _pair(text), self.servers[-1].pairs
        self._once(f"the pair {pair}", self._lines)
        pairs.append(pair)
        if len(pairs) == self._limits.max_paths + 1:
            raise ValueError(f"too many paths; the limit is {self._limits.max_paths} for a server")


def is_absent(file: Path) -> bool:
    """A link that leads nowhere, or a directory that refuses, is not a wish for no paths."""
    try:
        os.lstat(file)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def read(file: Path, limits: Limits) -> list[Server]:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Invalid(Mistake(str(file), None, f"cannot be read: {error.strerror}")) from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise Invalid(Mistake(str(file), data.partition(b"\0")[0].count(b"\n") + 1,
                              "this is UTF-16, or not text; save the file as UTF-8"))
    if len(data) > MAX_FILE_BYTES:
        raise Invalid(Mistake(str(file), data.count(b"\n", 0, MAX_FILE_BYTES) + 1,
                              f"the file is too large; the limit is {MAX_FILE_BYTES} bytes"))
    reader = _Reader(limits)
    reader.read(data.decode("utf-8-sig", errors="replace"))
    if reader.mistakes:
        raise Invalid(*(Mistake(str(file), *mistake) for mistake in reader.mistakes))
    return reader.servers
