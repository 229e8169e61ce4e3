"""The `symlink-metric` command."""

import io
import os
import sys
import traceback
from collections.abc import Sequence

from ...engine.notices import collect_notices
from .arguments import make_parser
from .in_and_out import check_outputs
from .scoring import run_score
from .terminal import tell

_CRASHED = 3  # Python would exit with 1, which here means a failed check


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console takes all of Unicode
    problem = None
    shortfalls: list[str] = []  # filled before anything is printed, as the pipe may close
    with collect_notices() as notices:
        try:
            check_outputs(arguments)
            if arguments.command == "score":
                run_score(arguments, shortfalls)
            else:
                from .comparing import run_compare

                run_compare(arguments, shortfalls)
        except BrokenPipeError:  # the reader, such as `head`, has what it wanted
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, ImportError) as error:
            problem = str(error)
        except KeyboardInterrupt:
            return 130
        except MemoryError:
            tell("error", "There is not enough memory. Score the data in parts, with add_batch.")
            return _CRASHED
        except Exception:
            traceback.print_exc()
            return _CRASHED
    for notice in notices:
        tell("warning", notice)
    if problem:
        tell("error", problem)
        return 2
    for shortfall in shortfalls:
        tell("error", shortfall)
    return 1 if shortfalls else 0
