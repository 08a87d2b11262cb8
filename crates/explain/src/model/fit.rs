//! A model from embeddings in memory.

use concept_dict::{ConceptDictionary, ConceptList};
use ndarray::{Array2, ArrayView2};

use super::{EncoderIdentity, Familiar, Model, unit_embeddings};
use crate::inputs::{Examples, Origin};
use crate::study::Study;
use crate::{Config, Context, Embedder, Error};

impl Model {
    /// Trains on `images`, an embedding per row, with a class's place for each in `labels`. `atoms`
    /// has a row per concept. Of `config`, only `seed`, `coding`, `grounding` and `classifier` count.
    pub fn fit(
        (images, labels, classes): (ArrayView2<f32>, &[usize], &[String]),
        (concepts, atoms): (&[String], ArrayView2<f32>),
        config: &Config,
        context: &Context,
    ) -> Result<Self, Error> {
        config.check_method().map_err(Error::Config)?;
        let dictionary = ConceptDictionary::from_rows(&ConceptList::new(concepts)?, atoms)?;
        let used: std::collections::BTreeSet<_> = labels.iter().copied().collect();
        if labels.len() != images.nrows() || !used.into_iter().eq(0..classes.len()) {
            return Err(Error::Data(
                "each image needs a label below the number of classes, and each class an image"
                    .into(),
            ));
        }
        if classes.len() < 2 {
            return Err(Error::Data(
                "there is only one class; a classifier needs at least two".into(),
            ));
        }
        let examples = |embeddings, labels: &[usize]| Examples {
            embeddings,
            labels: labels.to_vec(),
            origin: Origin::Rows(String::new(), (0..labels.len()).collect()),
        };
        let train = &examples(unit_embeddings(images, atoms.ncols())?, labels);
        let test = &examples(Array2::zeros((0, atoms.ncols())), &[]);
        let study = Study { train, test, classes: classes.len(), config, context };
        let (codebook, _) = study.codebook(config.coding, dictionary.atoms());
        let codes = study.code(&codebook, "the concepts")?;
        let (trained, _) = study.fit(codes, &codebook, config.classifier.l2, "the classifier")?;
        Ok(Self {
            encoder: None,
            concepts: dictionary.concepts().to_vec(),
            classes: classes.to_vec(),
            codebook,
            classifier: trained.classifier,
            familiar: Some(Familiar::fit(train, config.seed)),
        })
    }

    /// Records that `embedder` made the embeddings, so that a [`Predictor`](crate::Predictor) can find it.
    pub fn trained_with(self, embedder: &Embedder) -> Self {
        Self { encoder: Some(EncoderIdentity::of(embedder)), ..self }
    }
}
