"""The algorithms as their sources state them, slowly. Each has `p` and `step(theta, action, loss)`."""

import math
from fractions import Fraction

import numpy as np


def uniform(n):
    return np.full(n, 1 / n)


def softmax(x):
    weights = np.exp(x - x.max())
    return weights / weights.sum()


def estimate(p, theta, action, loss):
    return theta[:, action] / (p @ theta[:, action]) * loss


def q_value(p, theta):
    return sum(sum(p * column**2) / sum(p * column) for column in theta.T if column.any()) - 1


def tsallis_argmin(losses, q, eta):
    """Stationarity gives eta L_i - q/(1-q) p_i^(q-1) = -x; bisect on x."""

    def point(x):
        return ((1 - q) / q * (eta * (losses - losses.min()) + x)) ** (1 / (q - 1))

    low, high = q / (1 - q), q / (1 - q) * len(losses) ** (1 - q)
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (middle, high) if point(middle).sum() > 1 else (low, middle)
    return point(high)


class Exp3:
    def __init__(self, k, n):
        self.eta, self.s, self.p = math.sqrt(2 * math.log(k) / (n * k)), np.zeros(k), uniform(k)

    def step(self, theta, action, loss):
        self.s += 1 - (np.arange(len(self.p)) == action) * loss / self.p
        self.p = softmax(self.eta * self.s)


class Hedge:
    def __init__(self, n, horizon):
        self.eta, self.p = math.sqrt(8 * math.log(n) / horizon), uniform(n)

    def step(self, theta, losses):
        self.p = self.p * np.exp(-self.eta * theta @ losses)
        self.p /= self.p.sum()


class Exp4:
    def __init__(self, n, k, horizon):
        self.eta, self.total, self.p = (
            math.sqrt(2 * math.log(n) / (horizon * min(n, k))),
            np.zeros(n),
            uniform(n),
        )

    def step(self, theta, action, loss):
        self.total += estimate(self.p, theta, action, loss)
        self.p = softmax(-self.eta * self.total)


class Exp4IX:
    def __init__(self, n, k):
        self.n, self.k, self.t, self.total, self.p = n, k, 1, np.zeros(n), uniform(n)

    def eta(self):
        return math.sqrt(math.log(self.n) / (self.k * self.t))

    def step(self, theta, action, loss):
        self.total += theta[:, action] * loss / (self.p @ theta[:, action] + self.eta() / 2)
        self.t += 1
        self.p = softmax(-self.eta() * self.total)


def paper_q(ratio):
    return (1 + math.log(ratio) / (math.sqrt(math.log(ratio) ** 2 + 4) + 2)) / 2


class Algorithm1:
    def __init__(self, n, k, horizon, q=None):
        self.q = q = q or paper_q(n / min(k, n))
        self.eta = math.sqrt(2 * q * n ** (1 - q) / (horizon * (1 - q) * min(k, n) ** q))
        self.total, self.p = np.zeros(n), uniform(n)

    def step(self, theta, action, loss):
        self.total += estimate(self.p, theta, action, loss)
        self.p = tsallis_argmin(self.total, self.q, self.eta)


class TsallisINF:
    """In its authors' form: p_i = 4 / (eta_t (L_i - x))^2 with eta_t = 2 / sqrt(t)."""

    def __init__(self, n):
        self.t, self.total, self.p = 1, np.zeros(n), uniform(n)

    def step(self, theta, action, loss):
        self.total += estimate(self.p, theta, action, loss)
        self.t += 1
        low, high = self.total.min() - 1e4, self.total.min()
        for _ in range(80):
            x = (low + high) / 2
            self.p = 4 / (2 / math.sqrt(self.t) * (self.total - x)) ** 2
            low, high = (low, x) if self.p.sum() > 1 else (x, high)


def level(x):
    """ceil(log2 x) - 1, exactly."""
    return next(r for r in range(-400, 400) if Fraction(x) <= Fraction(2) ** (r + 1))


class Algorithm2:
    def __init__(self, n, horizon, j=None):
        self.n, self.horizon, self.restarts = n, horizon, 0
        self.r = level(j or math.log(math.e**2 * n) / horizon)
        self.total, self.q_sum, self.p = np.zeros(n), 0.0, uniform(n)

    def step(self, theta, action, loss):
        n, r = self.n, self.r
        self.total += estimate(self.p, theta, action, loss)
        self.q_sum += q_value(self.p, theta)
        if self.q_sum / self.horizon > 2 ** (r + 1):
            self.r, self.restarts = level(self.q_sum / self.horizon), self.restarts + 1
            self.total, self.q_sum, self.p = np.zeros(n), 0.0, uniform(n)
            return
        q = paper_q(n / 2**r)
        eta = min(
            math.sqrt(q * (n ** (1 - q) - 1) / (math.e * self.horizon * (1 - q) * (2**r) ** q)),
            q / (1 - q) * (1 - math.exp((q - 1) / (2 - q))),
        )
        self.p = tsallis_argmin(self.total, q, eta)


class Adaptive:
    """AdaHedge on estimates whose baseline is the running mean loss, gated."""

    def __init__(self, n):
        self.n, self.seen, self.delta, self.total, self.p = n, [], 0.0, np.zeros(n), uniform(n)

    def step(self, theta, action, loss):
        a, phi, mean = self.delta / math.log(self.n), self.p @ theta, np.mean(self.seen or [0])
        b = np.array([min(mean, a * phi[x] / top) if top else 0 for x, top in enumerate(theta.max(axis=0))])
        y = theta @ b + theta[:, action] / phi[action] * (loss - b[action])
        z = y - self.p @ y
        self.delta += a * np.logaddexp.reduce(np.log(self.p) - z / a) if a > 1e-14 else max(-z)
        self.total += z
        self.seen.append(loss)
        self.p = (
            softmax(-self.total * math.log(self.n) / self.delta) if self.delta > 1e-14 else uniform(self.n)
        )
