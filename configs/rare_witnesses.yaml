name: rare-witnesses
title: "Rare witnesses, planted in bags of Fashion-MNIST images"
datasets: [fashion_trouser, fashion_dress, fashion_coat, fashion_sandal, fashion_bag,
           fashion_tshirt, fashion_pullover, fashion_shirt, fashion_sneaker, fashion_boot]
protocol:
  - {kind: planted-witness, witness_share: 0.02, test_as_target: true}
  - {kind: planted-witness, labeled_negatives: 20, test_as_target: true}
  - {kind: planted-witness, drift: 0.5, test_as_target: true}
  - {kind: planted-witness, offsets: 0.3, test_as_target: true}
# attention-networks has the slower methods, on fewer of these splits.
methods: [auto, mean-pool, softmax-pool, abmil]
trials: 1
seed: 0
tuning_folds: 3
report:
  metrics: [auc, accuracy, instance_auc]
  groups:
    development: [fashion_trouser, fashion_dress, fashion_coat, fashion_sandal, fashion_bag]
    held-out: [fashion_tshirt, fashion_pullover, fashion_shirt, fashion_sneaker, fashion_boot]
quick: {trials: 1, datasets: [fashion_trouser], methods: [mean-pool]}
