name: attention-networks
title: "The slower baselines, on 20 of the splits of rare-witnesses"
datasets: [fashion_trouser, fashion_dress, fashion_coat, fashion_sandal, fashion_bag,
           fashion_tshirt, fashion_pullover, fashion_shirt, fashion_sneaker, fashion_boot]
protocol:
  - {kind: planted-witness, witness_share: 0.02, test_as_target: true}
  - {kind: planted-witness, labeled_negatives: 20, test_as_target: true}
methods:
  - auto
  - mean-pool
  - max-pool
  - softmax-pool
  - nnpu
  # The SVMs on instances and EM-DD are not made for 21,000 instances. MI-Kernel stands for the slower set kernels.
  - milud
  - pu-skc
  - citation-knn
  - amilgdm
  - mi-kernel
  - miles
  - mivlad
  - mifv
  - mind
  # The networks choose their epoch on bags that they hold out, and search no grid. rare-witnesses has ABMIL tuned.
  - {method: abmil, selection: none}
  - {method: dsmil, selection: none}
  - {method: clam, selection: none}
  - {method: transmil, selection: none}
  - {name: dsmil-hard, method: dsmil, selection: none, params: {smooth: false}}
trials: 1
seed: 0
tuning_folds: 3
report: {metrics: [auc, instance_auc]}
quick: {datasets: [fashion_sneaker], methods: [mean-pool]}
