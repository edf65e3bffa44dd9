name: mics-table2
title: "MICS, Table 2: images under bag-level and instance-level shift, on stand-in data"
datasets: [corel_dogs, corel_horses, corel_mountains, corel_sunset, corel_cars]
protocol: {kind: category-shift}
methods: [mi-svm, miles, mi-kernel, migraph, misssvm, mi-svm+, miles+, mics]
trials: 25
seed: 0
report: {published: mics-table2, test: paired, reference: mics}
quick: {trials: 2, datasets: [corel_dogs, corel_sunset]}
