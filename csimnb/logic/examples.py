"""Ready circuits to try the protocols on."""

from csimnb.logic.bench import parse_bench
from csimnb.logic.circuit import Circuit, CircuitError


def full_adder() -> Circuit:
    """Five gates that add the bits `a`, `b` and `cin`, giving `sum` and `cout`."""
    return parse_bench("""
        INPUT(a)
        INPUT(b)
        INPUT(cin)
        OUTPUT(sum)
        OUTPUT(cout)
        p = XOR(a, b)
        g = AND(a, b)
        sum = XOR(p, cin)
        t = AND(p, cin)
        cout = OR(g, t)
    """)


def counter(bits: int = 3) -> Circuit:
    """A binary counter of the cycles in which `enable` is 1. `q0` is its lowest bit."""
    if bits < 1:
        raise CircuitError(f"A counter has 1 bit or more, not {bits!r}.")
    lines, carry = ["INPUT(enable)"], "enable"
    for i in range(bits):
        lines += [f"OUTPUT(q{i})", f"q{i} = DFF(d{i})", f"d{i} = XOR(q{i}, {carry})"]
        if i + 1 < bits:
            lines.append(f"c{i + 1} = AND(q{i}, {carry})")
            carry = f"c{i + 1}"
    return parse_bench("\n".join(lines))
