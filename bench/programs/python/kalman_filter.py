"""Tracks a drifting, diffusing concentration from noisy gauges with a Kalman filter."""

import numpy as np
from common import check, pick, relative_error, rng

states, gauges, steps = pick((48, 12, 20), (900, 225, 100), (1940, 485, 100))
identity = np.eye(states)
f = 0.6 * identity + 0.29 * np.roll(identity, 1, axis=0) + 0.1 * np.roll(identity, -1, axis=0)
h = identity[rng.choice(states, gauges, replace=False)]
q, r = 0.1**2 * identity, 0.2**2 * np.eye(gauges)

truth, estimate, p = rng.standard_normal(states), np.zeros(states), identity
surprises = []
for _ in range(steps):
    truth = f @ truth + rng.normal(0, 0.1, states)
    reading = h @ truth + rng.normal(0, 0.2, gauges)

    estimate, p = f @ estimate, f @ p @ f.T + q
    innovation, s = reading - h @ estimate, h @ p @ h.T + r
    gain = np.linalg.solve(s, h @ p).T
    estimate, p = estimate + gain @ innovation, p - gain @ (h @ p)
    p = (p + p.T) / 2
    surprises.append(innovation @ np.linalg.solve(s, innovation) / gauges)

check(
    gain=(relative_error(gain @ r, p @ h.T), 1e-9),
    chi_squared=(abs(np.mean(surprises) - 1), 5 * np.sqrt(2 / (gauges * steps))),
)
