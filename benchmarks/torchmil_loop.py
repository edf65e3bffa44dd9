"""ABMIL as a user of torchmil trains it: one whole bag a step, with the bags already on the device.

The network, its step size, the held-out fifth and the patience are those of `milrun.ABMIL`.
"""

from copy import deepcopy

import numpy as np
import torch
from sklearn.model_selection import train_test_split
from torchmil.models import ABMIL


def tensors(bags, device="cpu", like=None):
    """The bags, centred and scaled as a sample of those that they are `like` would be."""
    sample = np.concatenate([bag[::20] for bag in (like or bags)])
    origin = sample.mean(axis=0)
    unit = (sample - origin).std()
    return [torch.from_numpy((bag - origin) / unit).float().to(device) for bag in bags]


def logits(network, bags):
    with torch.no_grad():
        return torch.cat([network.eval()(bag[None]) for bag in bags])


def train(bags, y, learning_rate=1e-3, seed=0):
    torch.manual_seed(seed)
    rng, width, device = np.random.default_rng(seed), bags[0].shape[1], bags[0].device
    embedding = torch.nn.Sequential(torch.nn.Linear(width, 128), torch.nn.ReLU())
    network = ABMIL((1, width), att_dim=64, feat_ext=embedding).to(device)
    optimiser, labels = torch.optim.AdamW(network.parameters(), learning_rate), torch.tensor(y).float().to(device)
    training, held_out = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=seed)
    loss, losses = torch.nn.BCEWithLogitsLoss(), []
    while len(losses) < 50 and (not losses or len(losses) - np.argmin(losses) <= 5):
        network.train()
        for number in rng.permutation(training):
            optimiser.zero_grad()
            loss(network(bags[number][None]), labels[[number]]).backward()
            optimiser.step()
        losses.append(loss(logits(network, [bags[number] for number in held_out]), labels[held_out]).item())
        if losses[-1] == min(losses):
            best = deepcopy(network)
    return best
