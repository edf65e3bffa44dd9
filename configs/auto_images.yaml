name: auto-images
title: "auto on the stand-ins for MICS's Table 2"
datasets: [corel_dogs, corel_horses, corel_mountains, corel_sunset, corel_cars]
protocol: {kind: category-shift}
methods: [auto, mi-svm, miles, mi-kernel, migraph, misssvm, mi-svm+, miles+, mics]
trials: 25
seed: 0
report:
  groups:
    development: [corel_dogs, corel_mountains]
    held-out: [corel_horses, corel_sunset, corel_cars]
quick: {trials: 2, datasets: [corel_dogs]}
