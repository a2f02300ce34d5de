"""kernscope's PyTorch runner, which collectors/tools/pytorch/driver.c starts:

    survey                prints what this Python has, without importing it
    prepare REQUEST       compiles the model, and writes report.json
    profile REQUEST       times or marks the layers, and writes report.json
    load REQUEST          answers that request, and then the daemon's frames

A request is JSON with the arm's `params`, the driver's `state` and `max_memory_bytes`.
"""

import json
import sys


def main(verb: str = "", request: str = "{}") -> int:
    if verb == "survey":
        import survey

        print(json.dumps(survey.facts()))
        return 0
    if sys.pycache_prefix:  # Python then ignores the packages' own bytecode
        sys.dont_write_bytecode = False
    import session

    if verb == "load":
        session.serve(json.loads(request))
    if verb not in ("prepare", "profile"):
        sys.exit(__doc__)
    return session.report(verb, json.loads(request))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:3]))
