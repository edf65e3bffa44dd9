name: milud-growth
title: "MILUD's Figure 3 with disjoint sources, where neither copies nor their noise give the class away"
datasets: [atoms, elephant, sival_ab]
protocol:
  - {kind: negative-unlabeled, split: disjoint, negative_prior: [0.1, 0.3, 0.5, 0.7], labeled: 20, unlabeled: [10, 20, 40, 80, 160]}
  - {kind: negative-unlabeled, split: disjoint, negative_prior: [0.1, 0.3, 0.5, 0.7], labeled: [40, 80, 160], unlabeled: 10}
methods: [milud]
trials: 30
seed: 0
report:
  figures:
    - {name: growing-unlabeled, x: unlabeled, series: negative_prior, where: {labeled: 20}}
    - {name: growing-negative, x: labeled, series: negative_prior, where: {unlabeled: 10}}
quick: {trials: 1, datasets: [elephant]}
