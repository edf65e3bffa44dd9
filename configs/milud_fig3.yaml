name: milud-fig3
title: "MILUD, Figure 3: accuracy as either set grows from 20 negative and 10 unlabelled bags"
datasets: [atoms, elephant, sival_ab]
protocol:
  - {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], labeled: 20, unlabeled: [10, 20, 40, 80, 160], split: paper}
  - {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], labeled: [40, 80, 160], unlabeled: 10, split: paper}
methods: [milud]
trials: 30
seed: 0
report:
  test: paired
  figures:
    - {name: growing-unlabeled, x: unlabeled, series: negative_prior, where: {labeled: 20}}
    - {name: growing-negative, x: labeled, series: negative_prior, where: {unlabeled: 10}}
quick: {trials: 1, datasets: [elephant]}
