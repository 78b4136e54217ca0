"""Models whose text both spikenet and Brian accept. peers/brian_language.py stores what Brian makes of them."""

STEPS = 40
#: A series with a sample every 0.3 ms, and one with three columns.
SERIES = [1.0, 4.0, -2.0, 8.0, 3.0, 5.0, -1.0]
TABLE = [[1.0, 2.0, 3.0], [40.0, 50.0, 60.0], [-7.0, -8.0, -9.0]]
_SWINGS = "dx/dt = (y - x**3 + sin(t/ms))/ms : 1\ndy/dt = -x*(1 + i)/ms : 1"

#: Each has two neurons, which start at x = 1.
CASES = {
    "rk2": {"equations": _SWINGS, "method": "rk2"},
    "heun without noise": {"equations": _SWINGS, "method": "heun"},
    "heun": {
        "equations": """dx/dt = -x/ms + (x*y + cos(t/ms))*xi_a/sqrt(9*ms) + x*xi_b/sqrt(4*ms) : 1
                        dy/dt = x/ms + sin(x + y)*xi_a/sqrt(ms) : 1""",
        "method": "heun",
    },
    "milstein": {
        "equations": """dx/dt = -x/ms + (x*y + cos(t/ms))*xi_a/sqrt(9*ms) : 1
                        dy/dt = x/ms + sin(x + y)*xi_b/sqrt(ms) : 1""",
        "method": "milstein",
    },
    "constant over dt": {
        "equations": """dx/dt = (held - x)/ms : 1
                        held = 3*x + more + i : 1 (constant over dt)
                        more = sin(t/ms) : 1 (constant over dt)
                        y : 1""",
        "method": "rk4",
        "threshold": "x > 3",
        "reset": "x = 0.5; y = held",
    },
    "refractory condition": {
        "equations": """dx/dt = (1 + i)*6*cos(4*t/ms)/ms : 1
                        dy/dt = 1/ms : 1 (unless refractory)
                        dz/dt = int(not_refractory)/ms : 1""",
        "method": "euler",
        "threshold": "x > 2",
        "refractory": "x > 0.5",
        "reset": "z += 10 + int(not_refractory)",
    },
    "lastspike": {
        "equations": "dx/dt = (2 + i)/ms : 1\ny : 1\nbefore : second",
        "method": "euler",
        "threshold": "x > 1.93",
        "refractory": "0*ms",
        "reset": "x = 0.3*y; y = int(before > 0*ms)*(lastspike - before)/ms; before = lastspike",
    },
    "types": {
        "equations": """dx/dt = 4/ms : 1
                        y : integer
                        z : boolean
                        is_odd = y % 2 == 1 : boolean""",
        "method": "euler",
        "threshold": "x > 1.9 or (z and x > 1.5)",
        "reset": "old = x; x = clip(old - 1.1, -inf, inf); y += 1 + i + timestep(old*ms, 0.7*ms); z = is_odd",
    },
    "series": {
        "equations": """dx/dt = series(t - 0.45*ms)/ms : 1
                        dy/dt = table(t/2, 2*i)/ms : 1
                        dz/dt = series(x*ms/4)/ms : 1""",
        "method": "rk4",
    },
}
