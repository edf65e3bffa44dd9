name: sival-scenes
title: "SIVAL: train on five scenes and test on the other five, beside a control with no shift"
datasets: [sival_apple, sival_cokecan, sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
protocol: {kind: group-shift, shift: [true, false]}
methods: [mi-svm, miles, mi-kernel, migraph, misssvm, mi-svm+, miles+, mics]
trials: 10
seed: 0
report:
  reference: mics
  figures: [{name: scenes, kind: bars, x: shift}]
quick: {trials: 1, datasets: [sival_apple]}
