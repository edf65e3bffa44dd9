name: milud-copies
title: "MILUD with and without copies of a bag in both training and test"
datasets: [corel_bm, corel_hd, sival_ab, sival_bc, atoms, bonds, elephant, tiger]
protocol: {kind: negative-unlabeled, split: [paper, disjoint], negative_prior: [0.1, 0.3, 0.5, 0.7]}
methods: [milud, pu-skc]
trials: 30
seed: 0
report: {metrics: [accuracy]}
quick: {trials: 2, datasets: [corel_hd]}
