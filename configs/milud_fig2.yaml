name: milud-fig2
title: "MILUD, Figure 2: the composite mapping against each mapping alone"
datasets: [atoms, bonds, sival_ab]
protocol: {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], split: paper}
methods:
  - {name: composite, method: milud}
  - {name: statistic, method: milud, params: {mapping: statistic}}
  - {name: pool, method: milud, params: {mapping: pool}}
trials: 30
seed: 0
report:
  test: paired
  figures: [{name: mappings, kind: bars, x: negative_prior}]
quick: {trials: 2, datasets: [corel_hd]}
