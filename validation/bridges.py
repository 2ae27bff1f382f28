"""Put every activation's bridge through refnet's checker, and list what is not accurate.

python -m validation.bridges {torch,jax} [--dtype T ...] [--names NAME ...]
"""

import argparse

import refnet
from refnet.cli.options import parse_activation


def check_bridge(framework, f, dtype):
    """The report on the value, both derivatives in x, and the derivative in every parameter."""
    bridge, check = (getattr(refnet, f"{verb}_{framework}") for verb in ("to", "check"))
    return check(f, bridge(f), grad2=True, params=list(f.params), dtype=dtype)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["torch", "jax"])
    parser.add_argument("--dtype", nargs="+", default=["float64", "float32", "float16", "bfloat16"])
    parser.add_argument("--names", nargs="+", default=refnet.activation_names())
    args, passed = parser.parse_args(), []
    for name in args.names:
        for dtype in args.dtype:
            report = check_bridge(args.framework, parse_activation(name), dtype)
            passed.append(report.verdict == "accurate")
            if not passed[-1]:
                print(report, flush=True)
    print(f"{sum(passed)} of {len(passed)} are accurate")
    return int(not all(passed))


if __name__ == "__main__":
    raise SystemExit(main())
