(attribute_item) @attribute
[(block) @hidden (enum_variant body: (_) @hidden)]

[(function_item name: (_) @name) (function_signature_item name: (_) @name)] @function
(_ name: (_) @name parameters: (parameters [(self_parameter) (parameter pattern: (self))])) @method
(macro_definition name: (_) @name . ["{" "(" "["] @body) @function
[(const_item name: (_) @name) (static_item name: (_) @name) (field_declaration name: (_) @name)
 (associated_type name: (_) @name) (enum_variant name: (_) @name)] @variable

[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name) (trait_item name: (_) @name)
 (type_item name: (_) @name)] @class
(struct_item name: (_) @name body: (ordered_field_declaration_list) @parameters) @class
(trait_item name: (_) @name bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
(mod_item name: (_) @name body: (_)) @class @inline
(impl_item type: (_) @name) @group
(impl_item trait: (_) @base type: (_) @name)

[(use_declaration) (extern_crate_declaration) (mod_item !body)] @import
