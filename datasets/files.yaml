# Every downloadable file: its pinned URL and SHA-256.
mutagenesis-atoms.dat:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/7f726f85f9bf0de62f31687ce2a0153619c66ed8/datasets/mutagenesis-atoms/mutagenesis-atoms.dat
  sha256: 8e0a7ff6ccccf9a5dce96209656cbf65f3e22cf5406f314d13473dba0e651740
mutagenesis-bonds.dat:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/7f726f85f9bf0de62f31687ce2a0153619c66ed8/datasets/mutagenesis-bonds/mutagenesis-bonds.dat
  sha256: a75ef8facfe2a3091af0407ddd444c39e5dd6db4b39b5cdd584413bb313eb843
tiger.dat:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/7f726f85f9bf0de62f31687ce2a0153619c66ed8/datasets/tiger/tiger.dat
  sha256: 755db507f6c7b4ffa0b89efe699c6adcecc07ab04262b6e81a94adc2f2dc06c9
fox.dat:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/7f726f85f9bf0de62f31687ce2a0153619c66ed8/datasets/fox/fox.dat
  sha256: 486d4452124a369614fdfcbc1e560975cb72e8b515213a32b2e92fcdb1d61518
Newsgroups1.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups1.csv
  sha256: 2e2eba54cff73cfa60db83c1d4af7341097ddea91b571dfc958cdadc16a0d5c0
Newsgroups2.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups2.csv
  sha256: 2d3fcc850d9e516ca0377b5214b8b439b3caa08dbe48620102c82a5ecea251fb
Newsgroups3.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups3.csv
  sha256: a5e7e070b0f0925d78c0ef0042b02aa5323df04ba8bd8c77bccdbd2b3c815a87
Newsgroups4.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups4.csv
  sha256: 065969885a7cb1d1c512991560c4ea2b4c8f28eada72c34e178ae020c22465e3
Newsgroups5.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups5.csv
  sha256: 68c6540890138012fef8b2798da0a8c5c94385cb485e440803cc4aa7bb08c982
Newsgroups6.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups6.csv
  sha256: 3b1f4a5242d7f176dd675dbb253bd836f45d8e44ef5974da7f295ca5ecea85ed
Newsgroups7.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups7.csv
  sha256: 453aee79b5ab58b9d64e94b2103abccfcbfeb03799d6835fe6a6f6423892213b
Newsgroups8.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups8.csv
  sha256: 85176546ba4868ff9a3f6c8d6dfab1be626d6f890ac1e37193cda28d9e27c492
Newsgroups9.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups9.csv
  sha256: 866dc44e004791c9a750c38c34deca000aedb69b5f1478a93d17907306a62a02
Newsgroups10.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups10.csv
  sha256: 87999d0ed9f7b6f3ae6f2fdc241bb294193617d7bb826c601264bc33fcc38280
Newsgroups11.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups11.csv
  sha256: b8ab269de19bf2e2693c3f43d5badf9bb9ff7f484127c7da7169e1292eeba929
Newsgroups12.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups12.csv
  sha256: 0fc1408cd516032006d0f518d8c0fd0010316c7c7cd78e62bf1f0dac8675433e
Newsgroups13.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups13.csv
  sha256: 0de7b2ed394e0fbc68a3760fa4147349245bbf21495cfb8ff60116ff72240cb9
Newsgroups14.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups14.csv
  sha256: 2e8561f4da8db059d811364d82f6c5a5b2c09c6b58d6a2a76f77509f8dcb307c
Newsgroups15.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups15.csv
  sha256: 0cf05f09f46d6c55199de41baadb370224093824a1be7f730f483b0408a3ab14
Newsgroups16.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups16.csv
  sha256: 34316615a02d9a630efcb88928c9325fa46999c688d7238218a7226aa22119cf
Newsgroups17.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups17.csv
  sha256: 0b4f777fe084eb09d5ff85c61262aaa134b17e581fb0040639e4f2094baeaf1b
Newsgroups18.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups18.csv
  sha256: e564e835015a65cfdf4cb79b5ff430db0e38b01e7587c20f7774ee61dc55f235
Newsgroups19.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups19.csv
  sha256: 6fcb4f3111fc59ea6a2100a2fa51b6eaed427df6783cc4151bc3423bc69fbca5
Newsgroups20.csv:
  url: https://raw.githubusercontent.com/tibovanheule/MachineLearning/05a6ed6351fd72fd638120424f23d51dd90b8725/datasets/andere%20extra/Newsgroups20.csv
  sha256: 29b7c48db34fe5d056f055ad8b1c3a87d840b2dd8911c7183306a3eb07de967a
sival_apple_0000.fold:
  url: https://raw.githubusercontent.com/garydoranjr/smile/d7e3f301b15d1aa2270c217cfff4f15df80e5d03/smile/active_learning/folds/sival_apple_0000.fold
  sha256: 5966bb6ae9fbbfe90de08e40063ea0042d8cddf20cac28afd0c309481d5bcff3
sival_apple_0001.fold:
  url: https://raw.githubusercontent.com/garydoranjr/smile/d7e3f301b15d1aa2270c217cfff4f15df80e5d03/smile/active_learning/folds/sival_apple_0001.fold
  sha256: 23de998e79b0a19e31b838b2292f464a71881d45d3073af7212498f39bc598d1
sival_apple_0002.fold:
  url: https://raw.githubusercontent.com/garydoranjr/smile/d7e3f301b15d1aa2270c217cfff4f15df80e5d03/smile/active_learning/folds/sival_apple_0002.fold
  sha256: c0e76ec5442bbcb43f3d1986aa6389bc94ce18728b6c835eaacc5096007767ac
sival_apple_0003.fold:
  url: https://raw.githubusercontent.com/garydoranjr/smile/d7e3f301b15d1aa2270c217cfff4f15df80e5d03/smile/active_learning/folds/sival_apple_0003.fold
  sha256: 1bedca530cdbc2ad8c312a685cba61a42495840ed3847a76add4c0d2dced0dab
sival_apple_0004.fold:
  url: https://raw.githubusercontent.com/garydoranjr/smile/d7e3f301b15d1aa2270c217cfff4f15df80e5d03/smile/active_learning/folds/sival_apple_0004.fold
  sha256: dfc1cca37bd25690472a80261a692a5a0d038954d9f67ccddc0182ccfcd9af48
SIVAL1.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL1.mat
  sha256: 88bc6d301537e2628a46d37c09cd950b30d4a61ac9fb8404c5cce9d9270a732e
SIVAL2.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL2.mat
  sha256: ee5750e2d2d96c8c42089a307d260c78d9bf26ef97a1e44d64cfa163c776d6db
SIVAL3.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL3.mat
  sha256: 31011083479820cad6a4353774b667fa52bae9f698c265806a91ffc4fbdf3486
SIVAL4.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL4.mat
  sha256: 4e263158ffcab358ecdff8e0423d11b13066cf561add6e26b1aef6ee6410b631
SIVAL5.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL5.mat
  sha256: 8435dc275e379658e37497e6f5ff7b2718c0ba820d81e512b89987d9deb0d68a
SIVAL6.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL6.mat
  sha256: f6cd4f0659c44ffae9907209ca90676de4b135fecc12240503c83f15a87b8520
SIVAL7.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL7.mat
  sha256: 307be5e30d133c062d21d2fb6e7b9b988e36b92429ef7a588efd276b2d95950c
SIVAL8.mat:
  url: https://raw.githubusercontent.com/xiaoyanshancs/MINTL/5d0ca2356d96f72acad3326928b10efb7bc279f0/data/SIVAL8.mat
  sha256: d42e45598f51953a7426cd8b43c1f51a46d651b20c1a5dbd3f20688b5138b119
miml_birds_random_80train.arff:
  url: https://raw.githubusercontent.com/kdis-lab/MIML/f0e7525becd11e7d3c3d9f5893f06ab11e2063d5/mavenProject/data/miml_birds_random_80train.arff
  sha256: 420076dd2c001815c5efed577ba29f1d87e74ae6a45ffab01f3ca3de59765d6d
miml_birds_random_20test.arff:
  url: https://raw.githubusercontent.com/kdis-lab/MIML/f0e7525becd11e7d3c3d9f5893f06ab11e2063d5/mavenProject/data/miml_birds_random_20test.arff
  sha256: 0177dfad6f1da44c4f4085d6bdf938b2f1e7326f184454c9f83bd3964fab82a2
miml_03_data.arff:
  url: https://raw.githubusercontent.com/ojosGata/MultiLabelMultiInstance/3186702300899721ed3f147bc147f058984dbd16/MIML/data/miml_03_data.arff
  sha256: 54f216425712b51a52f3e09a0be6ffaddddbc47e0406395f1e9ca288f4f5fd1b

# Folders, with the address of each subfolder. Their files are listed in hashes/NAME.gz, which is made in the folder by
#   sha256sum *.zip splits/* features/* | gzip -9n
tcga_lung:
  urls:
    .: https://raw.githubusercontent.com/mahmoodlab/HIPT/c22f0ecf40fe6bba965e7c79d48808d1cf6a66c8/2-Weakly-Supervised-Subtyping/dataset_csv
    features: https://raw.githubusercontent.com/mahmoodlab/HIPT/c22f0ecf40fe6bba965e7c79d48808d1cf6a66c8/3-Self-Supervised-Eval/embeddings_slide_lib/vit256mean_tcga_slide_embeddings
    splits: https://raw.githubusercontent.com/mahmoodlab/HIPT/780fafaed2e5b112bc1ed6e78852af1fe6714342/2-Weakly-Supervised-Subtyping/splits/10foldcv_subtype/tcga_lung
tcga_kidney:
  urls:
    .: https://raw.githubusercontent.com/mahmoodlab/HIPT/c22f0ecf40fe6bba965e7c79d48808d1cf6a66c8/2-Weakly-Supervised-Subtyping/dataset_csv
    features: https://raw.githubusercontent.com/mahmoodlab/HIPT/c22f0ecf40fe6bba965e7c79d48808d1cf6a66c8/3-Self-Supervised-Eval/embeddings_slide_lib/vit256mean_tcga_slide_embeddings
    splits: https://raw.githubusercontent.com/mahmoodlab/HIPT/780fafaed2e5b112bc1ed6e78852af1fe6714342/2-Weakly-Supervised-Subtyping/splits/10foldcv_subtype/tcga_kidney

# Small folders list their files here.
tcga_kidney/survival_kirc:
  urls:
    .: https://raw.githubusercontent.com/mahmoodlab/HIPT/780fafaed2e5b112bc1ed6e78852af1fe6714342/2-Weakly-Supervised-Survival/splits/5foldcv/tcga_kirc
  hashes:
    splits_0.csv: 5ddbbaec01c27127428bf93a09ecd9054a13810c18411dcf9a523026c596f8ec
    splits_1.csv: c625d80f265cc94b07eca62e20b0cad158a11d57b58f3418d46b22e0bee1d319
    splits_2.csv: b6f9021a11c7914d162414031a97f43beadf0b0fcbf62a419fc4076373a62cf2
    splits_3.csv: c5a9be402f294ec7bc398b6819a5b6d264db168a6efb464d6d539220dcb4c2f6
    splits_4.csv: 21d56987ff2fc9d36eeb03c13e6bf76b7eb3d4b47a9f18fe1fbefc1767c7e5e0
tcga_kidney/survival_kirp:
  urls:
    .: https://raw.githubusercontent.com/mahmoodlab/HIPT/780fafaed2e5b112bc1ed6e78852af1fe6714342/2-Weakly-Supervised-Survival/splits/5foldcv/tcga_kirp
  hashes:
    splits_0.csv: dac4a8b96581479d311620626e08f69f54e6f6fe6f809dbf4710350b64818e56
    splits_1.csv: 9a7f1847613c8387cc002420ad55e0e1d717373657401d428ec2eba926271e0e
    splits_2.csv: dde5bdbb5adc696606459c8b0d79615f3407a4e01947585602a35908fdd4182a
    splits_3.csv: 4abaad28b98d265be5164ffb6275920a42f5b2bf6b8abbe371025d6162fd36e1
    splits_4.csv: c630516a27ae398b23a16dfe789b23dc8ddc900d5699c3f88c3db1bc32bdb96d
tcga_lung/survival_luad:
  urls:
    .: https://raw.githubusercontent.com/mahmoodlab/HIPT/780fafaed2e5b112bc1ed6e78852af1fe6714342/2-Weakly-Supervised-Survival/splits/5foldcv/tcga_luad
  hashes:
    splits_0.csv: d976be2835a5f3488bd2e851481ec726044429ced5a49f8d0b323796f87dfb0a
    splits_1.csv: 5be58f24b9a58707487a4dc84d8a3415bf4aeaddc2fc92c82747a6c17892c395
    splits_2.csv: 7a54e47261efc2509d0f7d8ddc213ee01ed6d0ad78ad6ec5d4fd81262e8da06e
    splits_3.csv: 5ab10da514755dc41c4a16ae1179f30e9f6cf92868e378b976e55603a0a8def4
    splits_4.csv: a560353629ca37eed0feffcd9b6d01b55567b22cc758c07d6d5592ec6415d90e
