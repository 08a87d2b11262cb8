use serde::{Deserialize, Serialize};

/// Why an image got its class. Every view shows this one value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The image's path, or its place in a batch or array file.
    pub image: String,
    /// The true class, if it is known.
    pub label: Option<String>,
    /// The predicted class.
    pub prediction: String,
    /// The predicted class's probability, calibrated on held-out training images.
    pub probability: f32,
    /// The predicted class's logit: the bias plus all contributions.
    pub logit: f32,
    /// The predicted class's bias, against the average class.
    pub bias: f32,
    /// The share of the embedding's squared norm that the concepts leave out.
    pub unexplained: f32,
    /// Whether the image is unlike all the training images, so that the prediction means little.
    /// It is unknown for a model that keeps none of them.
    pub unfamiliar: Option<bool>,
    /// The concepts, in the order chosen.
    pub concepts: Vec<ConceptContribution>,
}

/// One concept's part in a prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConceptContribution {
    /// The concept, as written in its list.
    pub text: String,
    /// How much of the concept the image holds.
    pub coefficient: f32,
    /// The predicted class's weight for the concept, against the average class.
    pub weight: f32,
    /// The coefficient times the weight.
    pub contribution: f32,
    /// The information about the image that choosing the concept gave.
    pub bits: f32,
}
