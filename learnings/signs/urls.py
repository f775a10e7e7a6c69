from django.urls import path

from learnings.signs.views import files, patterns, queue, signs

urlpatterns = [
    path("review/", queue.review, name="review"),
    path("review/add/", signs.add, name="sign-add"),
    path("review/bulk/", signs.decide_many, name="review-bulk"),
    path("review/<int:sign_pk>/copy/", signs.copy, name="sign-copy"),
    path("review/<int:sign_pk>/approve/", queue.approve, name="sign-approve"),
    path("review/<int:sign_pk>/reject/", queue.reject, name="sign-reject"),
    path("review/<int:sign_pk>/merge/", queue.merge, name="sign-merge"),
    path("review/<int:sign_pk>/skip/", queue.skip, name="sign-skip"),
    path("review/<int:sign_pk>/undo/", queue.undo, name="sign-undo"),
    path("review/<int:sign_pk>/retire/", queue.retire, name="sign-retire"),
    path("review/<int:sign_pk>/revert/", queue.revert, name="sign-revert"),
    path("review/<int:sign_pk>/settle/", queue.settle, name="sign-settle"),
    path("review/<int:sign_pk>/edit/", queue.edit, name="sign-edit"),
    path("patterns/<int:pattern_id>/sign/", patterns.write_sign, name="pattern-sign"),
    path("patterns/<int:pattern_id>/link/", patterns.link, name="pattern-link"),
    path("patterns/<int:pattern_id>/adopt/<int:sign_pk>/", patterns.adopt, name="pattern-adopt"),
    path("instructions/<int:file_pk>/", files.instruction_file, name="instruction-file"),
    path("instructions/<int:file_pk>/retire/", files.retire_stray_block, name="block-retire"),
    path("repositories/<str:name>/backlog/", files.backlog_page, name="backlog"),
    path("repositories/<str:name>/backlog/repair/", files.repair, name="backlog-repair"),
]
