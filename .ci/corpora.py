"""Runs the outside corpora and vocabularies in the folder given, and fails if a result is below its floor."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILTINS = [path.stem for path in sorted((Path(__file__).parent.parent / "grammars").glob("*.gbnf"))]
NEVER = ["accepts invalid", "wrong mask", "timeout", "crash"]


class Floor(NamedTuple):
    corpus: str
    passes: int
    not_precomputed: int = 0


FLOORS = [
    Floor("gbnf.jsonl.xz", 70),
    Floor("reports.jsonl", 54),
    Floor("schema-suite.jsonl.xz", 420),
    Floor("maskbench.jsonl.xz", 2150, 10),
]


def race(shared: Path, floor: Floor) -> list[str]:
    """What falls short on one corpus."""
    with tempfile.NamedTemporaryFile() as out:
        command = [shared / "tools/race.py", shared / "corpus" / floor.corpus, "--engines", "premask,premask-lazy"]
        # The timeout is only there to catch a hang, on a machine of any speed.
        subprocess.run([sys.executable, *map(str, command), "--timeout", "120", "--json", out.name], check=True)
        summary = json.load(out)["summary"]
    faults = []
    for engine, figures in summary.items():
        counts = {label: figures.get(label, 0) for label in ["pass", "not precomputed", *NEVER]}
        too_many = counts["not precomputed"] > floor.not_precomputed or any(counts[label] for label in NEVER)
        if too_many or counts["pass"] < floor.passes:
            faults.append(f"{engine} is below {floor}: {counts}")
    return faults


def verify(vocabulary: Path, builtin: str) -> list[str]:
    """Any difference from the reference machine."""
    command = ["premask", "verify", f"builtin:{builtin}", "--tokenizer", str(vocabulary), "--steps", "50"]
    done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True, check=False)
    return [f"{builtin} on {vocabulary.name}: {done.stdout}{done.stderr}"] if done.returncode else []


def main() -> None:
    shared = Path(sys.argv[1])
    faults = [fault for floor in FLOORS for fault in race(shared, floor)]
    faults += [
        fault for path in sorted((shared / "vocab").iterdir()) for name in BUILTINS for fault in verify(path, name)
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
