name: milud-fig1
title: "MILUD, Figure 1: AUC and F-measure"
datasets: [sival_ab, corel_bm, sival_bc, corel_hd]
protocol: {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], split: paper}
methods: [milud, pu-skc, citation-knn, amilgdm, ki-svm]
trials: 30
seed: 0
report:
  metrics: [auc, f1]
  test: paired
  figures:
    - {name: auc, kind: bars, x: negative_prior, metric: auc}
    - {name: f-measure, kind: bars, x: negative_prior, metric: f1}
quick: {trials: 2, datasets: [corel_bm]}
