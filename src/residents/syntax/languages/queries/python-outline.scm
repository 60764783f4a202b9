[(function_definition) (class_definition)] @scope
[(assignment) (type_alias_statement)] @assignment
[(import_statement) (import_from_statement) (future_import_statement)] @import
