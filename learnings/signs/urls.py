from django.urls import path

from learnings.signs.views import batches, decisions, files, patterns, queue

urlpatterns = [
    path("review/", queue.review, name="review"),
    path("review/add/", batches.add, name="sign-add"),
    path("review/bulk/", batches.decide_many, name="review-bulk"),
    path("review/<int:sign_pk>/copy/", batches.copy, name="sign-copy"),
    path("review/<int:sign_pk>/approve/", decisions.approve, name="sign-approve"),
    path("review/<int:sign_pk>/reject/", decisions.reject, name="sign-reject"),
    path("review/<int:sign_pk>/merge/", decisions.merge, name="sign-merge"),
    path("review/<int:sign_pk>/skip/", decisions.skip, name="sign-skip"),
    path("review/<int:sign_pk>/undo/", decisions.undo, name="sign-undo"),
    path("review/<int:sign_pk>/retire/", decisions.retire, name="sign-retire"),
    path("review/<int:sign_pk>/settle/", decisions.settle, name="sign-settle"),
    path("review/<int:sign_pk>/edit/", decisions.edit, name="sign-edit"),
    path("patterns/<int:pattern_id>/sign/", patterns.write_sign, name="pattern-sign"),
    path("patterns/<int:pattern_id>/link/", patterns.link, name="pattern-link"),
    path("patterns/<int:pattern_id>/adopt/<int:sign_pk>/", patterns.adopt, name="pattern-adopt"),
    path("instructions/<int:file_pk>/", files.instruction_file, name="instruction-file"),
    path("instructions/<int:file_pk>/retire/", files.retire_stray_block, name="block-retire"),
    path("repositories/<str:name>/backlog/", files.backlog_page, name="backlog"),
    path("repositories/<str:name>/backlog/repair/", files.repair, name="backlog-repair"),
]
