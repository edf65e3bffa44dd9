name: milud-baselines
title: "MILUD's nearest-neighbour baselines, with balanced and with plain votes"
datasets: [corel_bm, corel_hd, sival_ab, sival_bc, atoms, bonds, elephant, tiger]
protocol: {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], split: paper}
methods:
  - citation-knn
  - {name: citation-knn plain, method: citation-knn, params: {class_weight: null}}
  - amilgdm
  - {name: amilgdm plain, method: amilgdm, params: {class_weight: null}}
trials: 10
seed: 0
report: {metrics: [accuracy]}
quick: {trials: 2, datasets: [corel_hd]}
