"""Steps in PyTorch with planted obstacles to a graph, and steps with none.

A comment "planted" marks each line that advise must name. The text after "mended:" is that line
with the advice followed.
"""

import textwrap

FRAME = """\
import torch
from torch import nn
from torch.nn import functional

torch.manual_seed(0)
x = torch.randn(128, 256, device="cuda")
w = torch.randn(256, 256, device="cuda") / 16
labels = torch.randint(256, (128,), device="cuda")
on_the_host = torch.randn(256)
on_the_gpu = on_the_host.cuda()
number = torch.zeros((), device="cuda")
model = nn.Sequential(nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 256)).cuda()
main, side = torch.cuda.current_stream, torch.cuda.Stream()
{setup}

def step(n):
    h = (x @ w).tanh()
    h = (h @ w).relu()
{body}
    h = (h @ w).sigmoid()
    return h.mean()
"""
LOOP = """
for n in range(300):
    number += 1
    step(n).item()
"""

_TRAINING = """\
optimiser.zero_grad()
loss = functional.cross_entropy(model(h), labels)
{between}
loss.backward()
optimiser.step(){remark}
h = model(x).detach()"""
_SGD = "optimiser = torch.optim.SGD(model.parameters(), 0.01)"
_FUSED_ADAM = "optimiser = torch.optim.Adam(model.parameters(), fused=True, capturable=True)"
_ADAM = f"optimiser = torch.optim.Adam(model.parameters())  # mended: {_FUSED_ADAM}"
_ITEM = "h = h / h.max().item()  # planted, mended: h = h / h.max()"
_UPLOAD = "h = h + on_the_host.cuda()  # planted, mended: h = h + on_the_gpu"
_PRODUCT = "h = h * (1 + n / 100)  # planted, mended: h = h * (1 + number / 100)"
_ASIDE = """\
side.wait_stream(main())
with torch.cuda.stream(side):
    aside = x.cos()
main().wait_stream(side)
h = h + aside"""

# Each has what it needs beforehand, and the middle of its step.
PLANTED = {
    "item": ("", _ITEM),
    "branch": (
        "",
        "if h.sum() > 0: h = -h  # planted, mended: h = torch.where(h.sum() > 0, -h, h)",
    ),
    "synchronize": ("", "torch.cuda.synchronize()  # planted, mended: pass"),
    "download": ("", "kept = h.cpu()  # planted, mended: kept = h.clone()"),
    "list": ("", "kept = h[0].tolist()  # planted, mended: kept = h[0].clone()"),
    "upload": ("", _UPLOAD),
    "new_tensor": ("", "h = h * torch.tensor([2.0], device='cuda')  # planted, mended: h = h * 2"),
    "mask": ("", "h = h - h[h > 0].sum()  # planted, mended: h = h - (h * (h > 0)).sum()"),
    "product": ("", _PRODUCT),
    "sum": ("", "h = h + n / 100  # planted, mended: h = h + number / 100"),
    "fill": ("", "h[0].fill_(n)  # planted, mended: h[0].copy_(number)"),
    "clamp": ("", "h = h.clamp(max=n / 99)  # planted, mended: h = h.minimum(number / 99)"),
    "shape": ("", "kept = x[: 1 + n % 128].exp()  # planted, mended: kept = x.exp()"),
    "sometimes": (
        "",
        "if n % 7 < 3: h = h.sin()  # planted, mended: h = torch.where(number % 7 < 3, h.sin(), h)",
    ),
    "stream": (
        "",
        "with torch.cuda.stream(side): kept = x.cos()  # planted, mended: kept = x.cos()",
    ),
    "empty_cache": (
        "",
        "torch.empty(1 << 24, device='cuda'); torch.cuda.empty_cache()  # planted, mended: pass",
    ),
    "adam": (_ADAM, _TRAINING.format(between="", remark="  # planted")),
    "scaler": (
        f"{_SGD}  # mended: {_SGD[:-1]}, fused=True)\nscaler = torch.amp.GradScaler()",
        """\
        optimiser.zero_grad()
        scaler.scale(functional.cross_entropy(model(h), labels)).backward()
        scaler.step(optimiser)  # planted
        scaler.update()
        h = model(x).detach()""",
    ),
    "several": ("", "\nh = h.cos()\n".join([_ITEM, _UPLOAD, _PRODUCT])),
    "logged_loss": (
        _ADAM,
        _TRAINING.format(between="text = str(loss)  # planted, mended: pass", remark="  # planted"),
    ),
}
CLEAN = {
    "plain": ("", "pass"),
    "constants": ("", "h = (h * 0.5 + 2).clamp(max=3).pow(1.5)"),
    "dropout": ("", "h = functional.dropout(h, 0.1) + torch.randn_like(h)"),
    "attention": (
        "",
        "h = functional.scaled_dot_product_attention(*[h.view(1, 4, 128, 64)] * 3).reshape_as(x)",
    ),
    "convolution": (
        "layers = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8)).cuda()",
        "h = layers(h.view(4, 8, 32, 32)).detach().view(128, 256)",
    ),
    "pieces": ("", "h = torch.cat([h[labels % 128, :128], h.t().softmax(0)[:128].t()], 1)"),
    "pinned": ("pinned = on_the_host.pin_memory()", "h = h + pinned.cuda(non_blocking=True)"),
    "joined_stream": ("", _ASIDE),
    "sgd": (_SGD, _TRAINING.format(between="", remark="")),
    "fused_adam": (_FUSED_ADAM, _TRAINING.format(between="", remark="")),
}


def source_of(name: str) -> str:
    setup, body = (PLANTED | CLEAN)[name]
    return FRAME.format(setup=setup, body=textwrap.indent(textwrap.dedent(body), "    "))


def planted_lines(source: str) -> set[int]:
    return {number for number, line in enumerate(source.splitlines(), 1) if "# planted" in line}


def mended(source: str) -> str:
    def mended_line(line: str) -> str:
        indent = line[: len(line) - len(line.lstrip())]
        return indent + line.partition("mended: ")[2] if "mended: " in line else line

    return "\n".join(map(mended_line, source.splitlines()))
