name: auto-scenes
title: "auto on SIVAL's scenes"
datasets: [sival_apple, sival_cokecan, sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
protocol: {kind: group-shift, shift: [true, false]}
methods: [auto, mi-svm, miles, mi-kernel, migraph, misssvm, mi-svm+, miles+, mics]
trials: 10
seed: 0
report:
  groups:
    development: [sival_apple, sival_cokecan]
    held-out: [sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
quick: {trials: 1, datasets: [sival_apple]}
