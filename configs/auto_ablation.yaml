name: auto-ablation
title: "auto with each part left out"
datasets: [
  musk1, musk2, elephant, fox, tiger, corel_bm, sival_ab, atoms, corel_dogs, corel_horses, corel_sunset, corel_cars,
  sival_apple, sival_cokecan, sival_goldmedal, sival_wd40can, fashion_tshirt, fashion_sandal, fashion_boot,
  {name: tcga_lung, group_column: site}]
protocol:
  - {kind: holdout, datasets: [musk1, musk2, elephant, fox, tiger, tcga_lung], test_as_target: true}
  - {kind: negative-unlabeled, split: disjoint, datasets: [corel_bm, sival_ab, atoms, elephant, tiger]}
  - {kind: category-shift, datasets: [corel_dogs, corel_horses, corel_sunset, corel_cars]}
  - {kind: group-shift, datasets: [sival_apple, sival_cokecan, sival_goldmedal, sival_wd40can]}
  - {kind: planted-witness, witness_share: 0.02, datasets: [fashion_tshirt, fashion_sandal, fashion_boot], test_as_target: true}
methods:
  - auto
  - {name: no summary forest, method: auto, params: {summary_forest: false}}
  - {name: no instance forest, method: auto, params: {instance_forest: false}}
  - {name: no landmark ridge, method: auto, params: {landmark_ridge: false}}
  - {name: no softmax pooling, method: auto, params: {softmax_pooling: false}}
  - {name: no mean pooling, method: auto, params: {mean_pooling: false}}
  - {name: no new negatives, method: auto, params: {new_negatives: false}}
  - {name: with set kernel, method: auto, params: {set_kernel: true}}
trials: 3
seed: 0
report: {metrics: [auc, accuracy]}
quick: {trials: 1, datasets: [corel_dogs], methods: [auto, no new negatives]}
