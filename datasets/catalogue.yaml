# Every named dataset. `loader` names a function in milrun/data/catalogue/loaders.py, which gets `files` and `options`.
# `files` are keys of files.yaml. `counts` are bags, positive bags (0 unless there are two classes), features and instances.
# `stand_in` marks data that replaces a set we could not identify or find, and names that set as its paper does.
# `fallback` names a bundled dataset that an experiment runs on, as a stand-in, if this one's files cannot be had.

musk1: {loader: bundled, options: {name: musk1}, standardize: true, counts: [92, 47, 166, 476]}
musk2: {loader: bundled, options: {name: musk2}, standardize: true, counts: [102, 39, 166, 6598]}
elephant: {loader: bundled, options: {name: elephant}, counts: [200, 100, 230, 1391]}
corel_bm: {loader: corel, options: {positive: Beach, negatives: [Mountains]}, counts: [200, 100, 9, 692]}
corel_hd: {loader: corel, options: {positive: Horses, negatives: [Dogs]}, counts: [200, 100, 9, 769]}

corel_dogs:
  loader: corel
  options: {positive: Dogs, negatives: [Beach, Historical, Waterfalls], test_negatives: [Elephants, Horses, Lizards]}
  stand_in: fox
  counts: [700, 100, 9, 2271]
corel_horses:
  loader: corel
  options: {positive: Horses, negatives: [Beach, Historical, Waterfalls], test_negatives: [Elephants, Dogs, Lizards]}
  stand_in: wolves
  counts: [700, 100, 9, 2271]
corel_mountains:
  loader: corel
  options: {positive: Mountains, negatives: [Food, Flowers, Fashion], test_negatives: [Beach, Waterfalls, Skiing]}
  stand_in: mountain
  counts: [700, 100, 9, 2971]
corel_sunset:
  loader: corel
  options: {positive: Sunset, negatives: [Historical, Waterfalls, Horses], test_negatives: [Deserts, Flowers, Beach]}
  stand_in: sunset
  counts: [700, 100, 9, 2472]
corel_cars:
  loader: corel
  options: {positive: Cars, negatives: [Beach, Waterfalls, Flowers], test_negatives: [Buses, Battleships, Historical]}
  stand_in: car
  counts: [700, 100, 9, 3050]

# Pools of labelled instances, for the protocol planted-witness.
fashion: {loader: fashion, standardize: null, counts: [20000, 0, 196, 20000]}
fashion_tshirt: {loader: fashion, options: {positive: tshirt}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_trouser: {loader: fashion, options: {positive: trouser}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_pullover: {loader: fashion, options: {positive: pullover}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_dress: {loader: fashion, options: {positive: dress}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_coat: {loader: fashion, options: {positive: coat}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_sandal: {loader: fashion, options: {positive: sandal}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_shirt: {loader: fashion, options: {positive: shirt}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_sneaker: {loader: fashion, options: {positive: sneaker}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_bag: {loader: fashion, options: {positive: bag}, standardize: null, counts: [20000, 2000, 196, 20000]}
fashion_boot: {loader: fashion, options: {positive: boot}, standardize: null, counts: [20000, 2000, 196, 20000]}

# Bags of those images, for regression.
fashion_share: {loader: fashion_share, options: {witness: sneaker}, standardize: null, counts: [300, 0, 196, 14889]}

# Generated, with five given splits each.
raff_presence: {loader: assumption_test, options: {test: presence}, counts: [2000, 1000, 16, 12890]}
raff_two_concepts: {loader: assumption_test, options: {test: two-concepts}, counts: [2000, 1000, 16, 16038]}
raff_frequency: {loader: assumption_test, options: {test: frequency}, counts: [2000, 1000, 16, 32433]}
raff_frequency_either: {loader: assumption_test, options: {test: frequency-either}, counts: [2000, 1000, 16, 32342]}

atoms: {loader: keel, files: [mutagenesis-atoms.dat], standardize: true, counts: [188, 125, 10, 1618]}
bonds: {loader: keel, files: [mutagenesis-bonds.dat], standardize: true, counts: [188, 125, 16, 3995]}
tiger: {loader: keel, files: [tiger.dat], counts: [200, 100, 230, 1220]}
fox: {loader: keel, files: [fox.dat], counts: [200, 100, 230, 1320]}
alt.atheism: {loader: newsgroup, files: [Newsgroups1.csv], fallback: alt.atheism_leaky, counts: [100, 50, 200, 5443]}
comp.graphics: {loader: newsgroup, files: [Newsgroups2.csv], fallback: comp.graphics_leaky, counts: [100, 50, 200, 3094]}
comp.os.ms-windows.misc: {loader: newsgroup, files: [Newsgroups3.csv], fallback: comp.os.ms-windows.misc_leaky, counts: [100, 50, 200, 5175]}
comp.sys.ibm.pc.hardware: {loader: newsgroup, files: [Newsgroups4.csv], fallback: comp.sys.ibm.pc.hardware_leaky, counts: [100, 50, 200, 4827]}
comp.sys.mac.hardware: {loader: newsgroup, files: [Newsgroups5.csv], fallback: comp.sys.mac.hardware_leaky, counts: [100, 50, 200, 4473]}
comp.windows.x: {loader: newsgroup, files: [Newsgroups6.csv], fallback: comp.windows.x_leaky, counts: [100, 50, 200, 3110]}
misc.forsale: {loader: newsgroup, files: [Newsgroups7.csv], fallback: misc.forsale_leaky, counts: [100, 50, 200, 5306]}
rec.autos: {loader: newsgroup, files: [Newsgroups8.csv], fallback: rec.autos_leaky, counts: [100, 50, 200, 3458]}
rec.motorcycles: {loader: newsgroup, files: [Newsgroups9.csv], fallback: rec.motorcycles_leaky, counts: [100, 50, 200, 4730]}
rec.sport.baseball: {loader: newsgroup, files: [Newsgroups10.csv], fallback: rec.sport.baseball_leaky, counts: [100, 50, 200, 3358]}
rec.sport.hockey: {loader: newsgroup, files: [Newsgroups11.csv], fallback: rec.sport.hockey_leaky, counts: [100, 50, 200, 1982]}
sci.crypt: {loader: newsgroup, files: [Newsgroups12.csv], fallback: sci.crypt_leaky, counts: [100, 50, 200, 4284]}
sci.electronics: {loader: newsgroup, files: [Newsgroups13.csv], fallback: sci.electronics_leaky, counts: [100, 50, 200, 3192]}
sci.med: {loader: newsgroup, files: [Newsgroups14.csv], fallback: sci.med_leaky, counts: [100, 50, 200, 3045]}
sci.space: {loader: newsgroup, files: [Newsgroups15.csv], fallback: sci.space_leaky, counts: [100, 50, 200, 3655]}
soc.religion.christian: {loader: newsgroup, files: [Newsgroups16.csv], fallback: soc.religion.christian_leaky, counts: [100, 50, 200, 4677]}
talk.politics.guns: {loader: newsgroup, files: [Newsgroups17.csv], fallback: talk.politics.guns_leaky, counts: [100, 50, 200, 3558]}
talk.politics.mideast: {loader: newsgroup, files: [Newsgroups18.csv], fallback: talk.politics.mideast_leaky, counts: [100, 50, 200, 3376]}
talk.politics.misc: {loader: newsgroup, files: [Newsgroups19.csv], fallback: talk.politics.misc_leaky, counts: [100, 50, 200, 4788]}
talk.religion.misc: {loader: newsgroup, files: [Newsgroups20.csv], fallback: talk.religion.misc_leaky, counts: [100, 50, 200, 4606]}

sival_ab:
  loader: sival
  files: [SIVAL3.mat, SIVAL8.mat, sival_apple_0000.fold, sival_apple_0001.fold, sival_apple_0002.fold, sival_apple_0003.fold, sival_apple_0004.fold]
  options: {positive: Banana, negative: GreenTeaBox}
  standardize: true
  stand_in: sival_ab
  counts: [120, 60, 30, 3801]
sival_bc:
  loader: sival
  files: [SIVAL7.mat, SIVAL8.mat, sival_apple_0000.fold, sival_apple_0001.fold, sival_apple_0002.fold, sival_apple_0003.fold, sival_apple_0004.fold]
  options: {positive: GreenTeaBox, negative: CokeCan}
  standardize: true
  stand_in: sival_bc
  counts: [120, 60, 30, 3814]

# One object against the other 24, with each image's scene.
sival_apple: &one_object
  loader: sival
  files: [SIVAL1.mat, SIVAL2.mat, SIVAL3.mat, SIVAL4.mat, SIVAL5.mat, SIVAL6.mat, SIVAL7.mat, SIVAL8.mat,
          sival_apple_0000.fold, sival_apple_0001.fold, sival_apple_0002.fold, sival_apple_0003.fold, sival_apple_0004.fold]
  options: {positive: Apple}
  standardize: true
  counts: [1499, 60, 30, 47355]
sival_cokecan: {<<: *one_object, options: {positive: CokeCan}}
sival_goldmedal: {<<: *one_object, options: {positive: GoldMedal}}
sival_smileyfacedoll: {<<: *one_object, options: {positive: SmileyFaceDoll}}
sival_wd40can: {<<: *one_object, options: {positive: WD40Can}}

# Newsgroup bags rebuilt from the bundled word counts. A target's three sets have the same posts in the same bags.
alt.atheism_leaky: &rebuilt
  loader: rebuilt_newsgroup
  options: {target: alt.atheism, features: leaky}
  counts: [100, 50, 200, 4000]
alt.atheism_control: {<<: *rebuilt, options: {target: alt.atheism, features: control}}
alt.atheism_blind: {<<: *rebuilt, options: {target: alt.atheism, features: blind}}
comp.graphics_leaky: {<<: *rebuilt, options: {target: comp.graphics, features: leaky}}
comp.graphics_control: {<<: *rebuilt, options: {target: comp.graphics, features: control}}
comp.graphics_blind: {<<: *rebuilt, options: {target: comp.graphics, features: blind}}
comp.os.ms-windows.misc_leaky: {<<: *rebuilt, options: {target: comp.os.ms-windows.misc, features: leaky}}
comp.os.ms-windows.misc_control: {<<: *rebuilt, options: {target: comp.os.ms-windows.misc, features: control}}
comp.os.ms-windows.misc_blind: {<<: *rebuilt, options: {target: comp.os.ms-windows.misc, features: blind}}
comp.sys.ibm.pc.hardware_leaky: {<<: *rebuilt, options: {target: comp.sys.ibm.pc.hardware, features: leaky}}
comp.sys.ibm.pc.hardware_control: {<<: *rebuilt, options: {target: comp.sys.ibm.pc.hardware, features: control}}
comp.sys.ibm.pc.hardware_blind: {<<: *rebuilt, options: {target: comp.sys.ibm.pc.hardware, features: blind}}
comp.sys.mac.hardware_leaky: {<<: *rebuilt, options: {target: comp.sys.mac.hardware, features: leaky}}
comp.sys.mac.hardware_control: {<<: *rebuilt, options: {target: comp.sys.mac.hardware, features: control}}
comp.sys.mac.hardware_blind: {<<: *rebuilt, options: {target: comp.sys.mac.hardware, features: blind}}
comp.windows.x_leaky: {<<: *rebuilt, options: {target: comp.windows.x, features: leaky}}
comp.windows.x_control: {<<: *rebuilt, options: {target: comp.windows.x, features: control}}
comp.windows.x_blind: {<<: *rebuilt, options: {target: comp.windows.x, features: blind}}
misc.forsale_leaky: {<<: *rebuilt, options: {target: misc.forsale, features: leaky}}
misc.forsale_control: {<<: *rebuilt, options: {target: misc.forsale, features: control}}
misc.forsale_blind: {<<: *rebuilt, options: {target: misc.forsale, features: blind}}
rec.autos_leaky: {<<: *rebuilt, options: {target: rec.autos, features: leaky}}
rec.autos_control: {<<: *rebuilt, options: {target: rec.autos, features: control}}
rec.autos_blind: {<<: *rebuilt, options: {target: rec.autos, features: blind}}
rec.motorcycles_leaky: {<<: *rebuilt, options: {target: rec.motorcycles, features: leaky}}
rec.motorcycles_control: {<<: *rebuilt, options: {target: rec.motorcycles, features: control}}
rec.motorcycles_blind: {<<: *rebuilt, options: {target: rec.motorcycles, features: blind}}
rec.sport.baseball_leaky: {<<: *rebuilt, options: {target: rec.sport.baseball, features: leaky}}
rec.sport.baseball_control: {<<: *rebuilt, options: {target: rec.sport.baseball, features: control}}
rec.sport.baseball_blind: {<<: *rebuilt, options: {target: rec.sport.baseball, features: blind}}
rec.sport.hockey_leaky: {<<: *rebuilt, options: {target: rec.sport.hockey, features: leaky}}
rec.sport.hockey_control: {<<: *rebuilt, options: {target: rec.sport.hockey, features: control}}
rec.sport.hockey_blind: {<<: *rebuilt, options: {target: rec.sport.hockey, features: blind}}
sci.crypt_leaky: {<<: *rebuilt, options: {target: sci.crypt, features: leaky}}
sci.crypt_control: {<<: *rebuilt, options: {target: sci.crypt, features: control}}
sci.crypt_blind: {<<: *rebuilt, options: {target: sci.crypt, features: blind}}
sci.electronics_leaky: {<<: *rebuilt, options: {target: sci.electronics, features: leaky}}
sci.electronics_control: {<<: *rebuilt, options: {target: sci.electronics, features: control}}
sci.electronics_blind: {<<: *rebuilt, options: {target: sci.electronics, features: blind}}
sci.med_leaky: {<<: *rebuilt, options: {target: sci.med, features: leaky}}
sci.med_control: {<<: *rebuilt, options: {target: sci.med, features: control}}
sci.med_blind: {<<: *rebuilt, options: {target: sci.med, features: blind}}
sci.space_leaky: {<<: *rebuilt, options: {target: sci.space, features: leaky}}
sci.space_control: {<<: *rebuilt, options: {target: sci.space, features: control}}
sci.space_blind: {<<: *rebuilt, options: {target: sci.space, features: blind}}
soc.religion.christian_leaky: {<<: *rebuilt, options: {target: soc.religion.christian, features: leaky}}
soc.religion.christian_control: {<<: *rebuilt, options: {target: soc.religion.christian, features: control}}
soc.religion.christian_blind: {<<: *rebuilt, options: {target: soc.religion.christian, features: blind}}
talk.politics.guns_leaky: {<<: *rebuilt, options: {target: talk.politics.guns, features: leaky}}
talk.politics.guns_control: {<<: *rebuilt, options: {target: talk.politics.guns, features: control}}
talk.politics.guns_blind: {<<: *rebuilt, options: {target: talk.politics.guns, features: blind}}
talk.politics.mideast_leaky: {<<: *rebuilt, options: {target: talk.politics.mideast, features: leaky}}
talk.politics.mideast_control: {<<: *rebuilt, options: {target: talk.politics.mideast, features: control}}
talk.politics.mideast_blind: {<<: *rebuilt, options: {target: talk.politics.mideast, features: blind}}
talk.politics.misc_leaky: {<<: *rebuilt, options: {target: talk.politics.misc, features: leaky}}
talk.politics.misc_control: {<<: *rebuilt, options: {target: talk.politics.misc, features: control}}
talk.politics.misc_blind: {<<: *rebuilt, options: {target: talk.politics.misc, features: blind}}
talk.religion.misc_leaky: {<<: *rebuilt, options: {target: talk.religion.misc, features: leaky}}
talk.religion.misc_control: {<<: *rebuilt, options: {target: talk.religion.misc, features: control}}
talk.religion.misc_blind: {<<: *rebuilt, options: {target: talk.religion.misc, features: blind}}

tcga_lung:
  loader: cohort
  files: [tcga_lung]
  options: {table: tcga_lung_subset.csv.zip, label_column: oncotree_code, positive_label: LUSC}
  standardize: null
  counts: [958, 466, 192, 42095]
tcga_kidney:
  loader: cohort
  files: [tcga_kidney]
  options: {table: tcga_kidney_subset.csv.zip, label_column: oncotree_code}
  standardize: null
  counts: [905, 0, 192, 37728]

# One bag for each patient. A second folder has the splits.
tcga_kirc:
  loader: cohort
  files: [tcga_kidney, tcga_kidney/survival_kirc]
  options: &survival
    table: tcga_kidney_subset.csv.zip
    where: [oncotree_code=CCRCC]
    merge_by: case_id
    time_column: survival_months
    censored_column: censorship
  standardize: null
  counts: [492, 0, 192, 20598]
tcga_kirp:
  loader: cohort
  files: [tcga_kidney, tcga_kidney/survival_kirp]
  options: {<<: *survival, where: [oncotree_code=PRCC]}
  standardize: null
  counts: [267, 0, 192, 12303]
tcga_luad:
  loader: cohort
  files: [tcga_lung, tcga_lung/survival_luad]
  options: {<<: *survival, table: tcga_lung_subset.csv.zip, where: [oncotree_code=LUAD]}
  standardize: null
  counts: [430, 0, 192, 21121]
tcga_lung_age:
  loader: cohort
  files: [tcga_lung]
  options: {table: tcga_lung_subset.csv.zip, merge_by: case_id, label_column: age, task: regression}
  standardize: null
  counts: [862, 0, 192, 42095]
tcga_kidney_age:
  loader: cohort
  files: [tcga_kidney]
  options: {table: tcga_kidney_subset.csv.zip, merge_by: case_id, label_column: age, task: regression}
  standardize: null
  counts: [866, 0, 192, 37728]
tcga_lung_mutations:
  loader: cohort
  files: [tcga_lung]
  options: {table: tcga_lung_subset.csv.zip, merge_by: case_id, label_column: "*_mut"}
  standardize: null
  counts: [862, 0, 192, 42095]

birds:
  loader: train_and_test
  files: [miml_birds_random_80train.arff, miml_birds_random_20test.arff]
  standardize: null
  counts: [257, 0, 38, 2062]
scenes: {loader: one_file, files: [miml_03_data.arff], standardize: null, counts: [2000, 0, 15, 18000]}
