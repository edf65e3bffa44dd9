name: milud-table2
title: "MILUD, Table 2: accuracy with 20 negative and 180 unlabelled bags"
datasets: [corel_bm, corel_hd, sival_ab, sival_bc, atoms, bonds, elephant, tiger]
protocol: {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], split: paper}
methods: [milud, pu-skc, citation-knn, amilgdm, ki-svm]
trials: 30
seed: 0
report: {published: milud-table2, test: paired}
quick: {trials: 3, datasets: [corel_bm, corel_hd, elephant]}
