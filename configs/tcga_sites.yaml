name: tcga-sites
title: "TCGA lung subtypes, with whole hospitals held out"
datasets: [{name: tcga_lung, group_column: site}]
protocol: {kind: cross-validation, folds: 3, test_as_target: false}
# Every method that suits. The SVMs on instances and EM-DD are not made for 28,000 instances of 192 features.
methods:
  - auto
  - mean-pool
  - max-pool
  - softmax-pool
  - abmil
  - milud
  - pu-skc
  - citation-knn  # below chance, as it learns the hospitals; compare --set datasets.group_column=case_id
  - amilgdm
  - mi-kernel
  - migraph
  - mics
  - miles
  - mivlad
  - mifv
  - mind
  # Of the networks, only ABMIL searches a grid.
  - {method: mi-net, selection: none}
  - {method: dsmil, selection: none}
  - {method: clam, selection: none}
  - {method: transmil, selection: none}
trials: 1
seed: 0
tuning_folds: 3
report: {metrics: [auc, balanced_accuracy]}
quick: {trials: 1, methods: [mean-pool]}
