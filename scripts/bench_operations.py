"""The benchmark's operations as one would write them in PyTorch.

Each takes the kernel's inputs, flat, and its arguments by name, and returns what is timed.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace as Params

import torch
from torch import Tensor
from torch.nn import functional

Work = Callable[[], Tensor]


def conv(p: Params, x: Tensor, weight: Tensor, bias: Tensor) -> Work:
    x, weight = x.view(1, p.in_ch, p.h_in, p.w_in), weight.view(p.out_ch, -1, p.kh, p.kw)
    stride, padding, groups = (p.stride_h, p.stride_w), (p.pad_h_lo, p.pad_w_lo), p.groups
    if p.h_in == p.kh == 1:
        x, weight = x[:, :, 0], weight[:, :, 0]
        return lambda: functional.conv1d(x, weight, bias, stride[1], padding[1], 1, groups)
    return lambda: functional.conv2d(x, weight, bias, stride, padding, 1, groups)


def mel(p: Params, power: Tensor, filters: Tensor) -> Work:
    power, filters, eps = power.view(p.n_frames, -1), filters.view(p.n_mel, -1), p.eps
    return lambda: (filters @ power.T).add_(eps).log_()


def layernorm(p: Params, x: Tensor, weight: Tensor, bias: Tensor) -> Work:
    x, eps = x.view(-1, p.n), p.eps
    return lambda: functional.layer_norm(x, weight.shape, weight, bias, eps)


def overlap_add(p: Params, frames: Tensor, window: Tensor) -> Work:
    """Shifted multiply-adds, with the division folded into the window beforehand."""
    depth = p.n_fft // p.hop
    frames, window = frames.view(p.n_frames, depth, p.hop), window.view(depth, p.hop)
    energy = window.square().cumsum(0)
    weights, opening = window / energy[-1], (energy[-1] / energy)[: p.n_frames]

    def work() -> Tensor:
        out = frames[:, 0] * weights[0]
        for age in range(1, depth):
            out[age:].addcmul_(frames[:-age, age], weights[age])
        out[:depth].mul_(opening)
        return out

    return work


def argmax(_: Params, x: Tensor) -> Work:
    return lambda: x.argmax()


def matmul(p: Params, left: Tensor, right: Tensor) -> Work:
    left, right = left.view(p.m, p.k), right.view(p.k, p.n)
    return lambda: left @ right


def matvec(p: Params, matrix: Tensor, vector: Tensor) -> Work:
    matrix = matrix.view(p.height, p.width)
    return lambda: matrix @ vector


def transpose(p: Params, matrix: Tensor) -> Work:
    matrix = matrix.view(p.height, p.width)
    return lambda: matrix.T.contiguous()


def blur(p: Params, picture: Tensor, taps: Tensor) -> Work:
    side, border = 2 * p.reach + 1, (p.reach,) * 4
    picture, taps = picture.view(1, 1, p.height, p.width), taps.view(1, 1, side, side)
    return lambda: functional.conv2d(functional.pad(picture, border, mode="replicate"), taps)


def nbody(p: Params, stars: Tensor) -> Work:
    stars, cushion = stars.view(p.count, 4), p.cushion

    def work() -> Tensor:
        towards = stars[None, :, :3] - stars[:, None, :3]
        closeness = torch.rsqrt(towards.square().sum(-1) + cushion)
        pulls = towards * (stars[:, 3] * closeness**3)[..., None]
        return functional.pad(pulls.sum(1), (0, 1))

    return work


def softmax(p: Params, scores: Tensor) -> Work:
    scores = scores.view(p.height, p.width)
    return lambda: scores.softmax(-1)


def distances(p: Params, queries: Tensor, sites: Tensor) -> Work:
    queries, sites = queries.view(-1, 1, p.n_axes), sites.view(1, -1, p.n_axes)
    return lambda: (queries - sites).abs().sum(-1)


def linear(p: Params, x: Tensor, weight: Tensor, bias: Tensor) -> Work:
    x, weight = x.view(-1, p.n_in), weight.view(-1, p.n_in)
    return lambda: functional.linear(x, weight, bias)


def linear_f16(p: Params, x: Tensor, weight: Tensor, _: Tensor) -> Work:
    x, weight = x.view(-1, p.n_in).half(), weight.view(-1, p.n_in).half()
    return lambda: x @ weight.T
