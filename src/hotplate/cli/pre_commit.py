"""The pre-commit hook: validates those of the given files that are templates.

Arguments that start with a dash, such as `--environment=FILE`, go to `hotplate validate`.
"""

import re
import sys
from pathlib import Path

from hotplate.files import read_text
from hotplate.model.errors import InputError
from .main import run


def is_template(file: str) -> bool:
    try:
        return (
            re.search(r"""^[\s{"']*heat_template_version["']?\s*:""", read_text(Path(file)), re.MULTILINE)
            is not None
        )
    except InputError:
        return False


def main(arguments: list[str]) -> int:
    options = [argument for argument in arguments if argument.startswith("-")]
    files = [argument for argument in arguments if argument not in options and is_template(argument)]
    return max((run(["validate", "--template", file, *options]) for file in files), default=0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
