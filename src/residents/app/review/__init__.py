"""`residents review`: a verdict on a change that is in the user's files already, whoever made it.

The files without the change are taken as the original, and the change is judged like any draft. Start at
`review_change` in `review.py`.
"""
