"""The one-class SVM itself: arrays in, arrays out, nothing printed."""
