# The protocol behind each published table. Its figures stand only beside rows that were run in this way.
milud-table2: {kind: negative-unlabeled, labeled: 20, unlabeled: 180, test_per_class: 100, noise: 0.1, split: paper}
mics-table1: {kind: biased-sampling, threshold: 3, bias: 0.8, stratified: true}
mics-table2: {kind: category-shift, bag_shift: true, instance_shift: true, bias: 0.8}
mics-table3: {kind: cross-validation, folds: 10}
hipt: {kind: given-splits}
hipt-survival: {kind: given-splits}
miml-birds: {kind: given-splits}
